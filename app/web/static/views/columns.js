// How each column was read, and the upload's options that correct it.

import { fill, h } from "../dom.js";
import { number } from "../format.js";
import { field, select, table } from "../widgets.js";

export const ROLES = {
  id: "Node id",
  label: "Class",
  split: "Split",
  source: "Edge source",
  target: "Edge target",
  weight: "Edge weight",
  number: "Feature: number",
  list: "Feature: list",
  category: "Feature: category",
  matrix: "Feature matrix",
  feature: "Feature",
  text: "Free text",
  ignored: "Left out",
};
const FEATURES = ["number", "list", "category"];
const OFFERED = {
  nodes: ["id", "label", "feature", "text", "ignored"],
  labels: ["id", "label", "ignored"],
  edges: ["source", "target", "weight", "ignored"],
  graph: ["label", "feature", "text", "ignored"],
};
const SINGLE = ["id", "label", "source", "target", "weight"];
const LISTS = {
  feature_columns: "Only these features",
  text_columns: "Free text columns",
  ignore_columns: "Columns to leave out",
};
const YES_OR_NO = [
  ["", "Work it out"],
  ["true", "Yes"],
  ["false", "No"],
];
const FIRST_ROWS = 8;
const MOST_ROWS = 300;

const keyOf = ({ file, name }) => JSON.stringify([file, name]);

export class Columns {
  options = {};
  #uses = [];
  #parts = new Map();
  #order = new Map();
  #rows = FIRST_ROWS;
  #table = h("div.stack");
  #fields = h("div.fields");
  #search = h("input", {
    type: "search",
    "aria-label": "Find a column",
    placeholder: "Find a column",
    oninput: () => this.#draw(),
  });
  #title = h("div.row.apart", h("h2", "How the columns were read"), this.#search);
  #details = h("details", h("summary", "Reading options"), this.#fields);

  constructor(onChange) {
    this.onChange = onChange;
    this.element = h("div.stack", this.#title, this.#table, this.#details);
    this.reset();
  }

  reset() {
    this.options = {};
    this.forget();
    this.#drawOptions();
  }

  /** The files are others now, so what was read of them no longer holds. */
  forget() {
    this.#order.clear();
    this.show([], new Map());
  }

  show(uses, parts) {
    // Columns with a role of their own come first, and keep their place while they are being corrected.
    for (const use of uses.toSorted((a, b) => (a.role === "number") - (b.role === "number"))) {
      if (!this.#order.has(keyOf(use))) this.#order.set(keyOf(use), this.#order.size);
    }
    this.#uses = uses.toSorted((a, b) => this.#order.get(keyOf(a)) - this.#order.get(keyOf(b)));
    this.#parts = parts;
    this.#draw();
  }

  offerOptions() {
    this.#details.open = true;
  }

  #draw() {
    this.#title.hidden = !this.#uses.length;
    this.#search.hidden = this.#uses.length <= FIRST_ROWS;
    const found = this.#uses.filter(({ name }) => name.toLowerCase().includes(this.#search.value.toLowerCase()));
    const showMore = () => {
      this.#rows += MOST_ROWS;
      this.#draw();
    };
    const undo = () => {
      this.options = {};
      this.#changed();
    };
    fill(
      this.#table,
      found.length > 0 &&
        table(
          "Columns",
          [
            ["Column", (use) => [use.name, h("small", use.file)]],
            ["Read as", (use) => this.#choice(use)],
            ["", (use) => h("small", use.detail), "optional"],
          ],
          found.slice(0, this.#rows),
        ),
      found.length > this.#rows &&
        h("div", h("button.link", { onclick: showMore }, `Show more (${number(found.length - this.#rows)} not shown)`)),
      Object.keys(this.options).length > 0 && h("div", h("button.link", { onclick: undo }, "Undo my corrections")),
    );
  }

  #choice(use) {
    const offered = OFFERED[this.#parts.get(use.file)];
    if (!offered || use.role === "matrix") return ROLES[use.role];
    const roles = new Set(offered.map((role) => (role === "feature" && FEATURES.includes(use.role) ? use.role : role)));
    const choices = [...roles.add(use.role)].map((role) => [role, ROLES[role]]);
    const onchange = (event) => this.#assign(use, event.target.value);
    return select(
      { "aria-label": `Read ${use.name} of ${use.file} as`, "data-key": keyOf(use), onchange },
      choices,
      use.role,
    );
  }

  #assign(use, role) {
    const { options } = this;
    for (const [option, value] of Object.entries(options)) {
      if (option in LISTS) options[option] = value.filter((name) => name !== use.name);
      else if (option.endsWith("_column") && value === use.name) delete options[option];
    }
    if (SINGLE.includes(role)) options[`${role}_column`] = use.name;
    else if (role === "text") (options.text_columns ??= []).push(use.name);
    else if (role === "ignored") (options.ignore_columns ??= []).push(use.name);
    else if (role !== "split") {
      const features = this.#uses.filter((each) => FEATURES.includes(each.role)).map(({ name }) => name);
      options.feature_columns = [...new Set([...(options.feature_columns ?? features), use.name])];
    }
    use.role = role;
    this.#changed();
  }

  #changed() {
    this.#drawOptions();
    this.#draw();
    this.onChange();
  }

  #drawOptions() {
    const { options } = this;
    const bound = (option, read) => ({
      onchange: ({ target: { value } }) => {
        if (value.trim()) options[option] = read(value);
        else delete options[option];
        this.#draw();
        this.onChange();
      },
    });
    const yesOrNo = (option) => select(bound(option, JSON.parse), YES_OR_NO, String(options[option] ?? ""));
    const missing = [
      ["", "Refuse the upload"],
      ["drop", "Drop the edge"],
      ["add", "Add the node"],
    ];
    fill(
      this.#fields,
      field(
        "An edge to a missing node",
        select(bound("on_missing_node", String), missing, options.on_missing_node),
        "on_missing_node",
      ),
      field("The first row is a header", yesOrNo("header"), "header"),
      field("The comma is a decimal mark", yesOrNo("decimal_comma"), "decimal_comma"),
      SINGLE.map((role) => [role, `${role}_column`]).map(([role, option]) =>
        field(`${ROLES[role]} column`, h("input", { value: options[option], ...bound(option, String) }), option),
      ),
      Object.entries(LISTS).map(([option, label]) =>
        field(
          label,
          h(
            "textarea",
            bound(option, (text) => text.split("\n").filter(Boolean)),
            options[option]?.join("\n"),
          ),
          `${option}, one on each line`,
        ),
      ),
    );
  }
}
