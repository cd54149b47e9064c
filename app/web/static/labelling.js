// Labels that a person is giving. They stay in this browser, so that a reload loses none.

export class Draft extends Map {
  constructor(name, initial = []) {
    super();
    this.name = `gerdq.draft.${name}`;
    for (const [id, label] of JSON.parse(localStorage.getItem(this.name)) ?? initial) this.set(id, label);
  }

  /** An empty label takes the answer back. */
  give(id, label) {
    if (label) this.set(id, label);
    else this.delete(id);
    localStorage.setItem(this.name, JSON.stringify([...this]));
  }

  discard() {
    localStorage.removeItem(this.name);
  }
}

/** [label, wording] for each class, and last for a node of none of them. */
export function labelChoices(report) {
  const names = report.classes.map(({ name }) => name);
  let unknown = "unknown";
  while (names.includes(unknown)) unknown = `other ${unknown}`;
  return [...names.map((name) => [name, name]), [unknown, "None of these"]];
}
