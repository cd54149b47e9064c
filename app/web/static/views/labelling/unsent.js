// Answers that have not reached the server yet. The browser keeps them, so that they outlast a reload and an outage.

/** Node id to label. Each has an entry of its own in local storage, so that tabs never overwrite each other's. */
export class Unsent extends Map {
  constructor(route) {
    super();
    this.prefix = `gerdq.unsent.${route}:`;
    for (const [key, label] of Object.entries(localStorage)) {
      if (key.startsWith(this.prefix)) this.set(key.slice(this.prefix.length), JSON.parse(label));
    }
  }

  keep(id, label) {
    this.set(id, label);
    localStorage.setItem(this.prefix + id, JSON.stringify(label));
  }

  /** Forget an answer that the server has dealt with, unless it has been changed meanwhile. */
  drop(id, label) {
    if (this.get(id) === label) this.delete(id);
    if (localStorage.getItem(this.prefix + id) === JSON.stringify(label)) localStorage.removeItem(this.prefix + id);
  }
}

/** Hand over the answers that the page of 0.2.0 kept in the browser. It wrote "unknown" where they have `noClass`. */
export function takeDraft(name, classes, noClass, give) {
  const key = `gerdq.draft.${name}`;
  for (const [id, label] of JSON.parse(localStorage.getItem(key)) ?? [])
    give(id, classes.includes(label) ? label : noClass);
  localStorage.removeItem(key);
}
