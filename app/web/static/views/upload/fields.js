// The reading options that hold for every file.

import { html, useRef } from "../../lib/html.js";
import { binder, Field, Input, Select } from "../../widgets/form.js";
import { Folded } from "../../widgets/layout.js";
import { ROLES } from "./columns.js";
import { SINGLE_ROLES } from "./options.js";

const WORK_IT_OUT = [undefined, "Work it out"];
const YES_OR_NO = [WORK_IT_OUT, [true, "Yes"], [false, "No"]];

const menu = (choices) => (bound) => html`<${Select} choices=${choices} ...${bound} />`;
const name = (bound) => html`<${Input} ...${bound} />`;
const lines = ({ value = [], onValue }) => html`
  <textarea
    placeholder="One on each line"
    value=${value.join("\n")}
    onInput=${({ target }) => onValue(target.value.split("\n"))}
  />
`;

/** Each option's label and control. */
const OPTIONS = {
  on_missing_node: [
    "A row that names a missing node",
    menu([
      [undefined, "Refuse the upload"],
      ["drop", "Drop the row"],
      ["add", "Add the node"],
    ]),
  ],
  directed: ["Edges have a direction", menu(YES_OR_NO)],
  header: ["The first row is a header", menu(YES_OR_NO)],
  decimal_comma: ["The comma is a decimal mark", menu(YES_OR_NO)],
  day_first: ["Dates start with the day", menu(YES_OR_NO)],
  edge_layout: [
    "The edges are laid out as",
    menu([
      WORK_IT_OUT,
      ["edge_list", "One edge in each row"],
      ["adjacency_list", "An adjacency list"],
      ["adjacency_matrix", "An adjacency matrix"],
      ["sif", "SIF"],
    ]),
  ],
  ...Object.fromEntries(SINGLE_ROLES.map((role) => [`${role}_column`, [`${ROLES[role]} column`, name]])),
  unlabelled_values: ["Labels that mean “no label”", lines],
  feature_columns: ["Only these features", lines],
  text_columns: ["Free text columns", lines],
  ignore_columns: ["Columns to leave out", lines],
};

export function OptionFields({ only = Object.keys(OPTIONS), said, say, open }) {
  const bind = binder(said.general, (change) => say((old) => ({ ...old, general: change(old.general) })));
  // Once a refusal has opened the fields they stay open, or they would close while someone types in one.
  const wasOpened = useRef(false);
  wasOpened.current ||= open;
  function field(option) {
    const [label, control] = OPTIONS[option];
    return html`<${Field} label=${label}>${control(bind(option))}<//>`;
  }
  return html`
    <${Folded} title="Reading options" open=${wasOpened.current}><div class="fields">${only.map(field)}</div><//>
  `;
}
