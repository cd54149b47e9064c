// How each column was read, with a menu to correct it where the files are not stored yet.

import { html, useRef, useState } from "../../lib/html.js";
import { Input, Select } from "../../widgets/form.js";
import { noted } from "../../widgets/layout.js";
import { Table } from "../../widgets/table.js";
import { heldRoles, scopeOf, withRole } from "./options.js";

export const ROLES = {
  id: "Node id",
  label: "Class",
  split: "Split",
  time: "Time",
  known_at: "Known since",
  node_type: "Node type",
  source: "Edge source",
  target: "Edge target",
  weight: "Edge weight",
  edge_type: "Edge type",
  number: "Number",
  category: "Category",
  date: "Date",
  text: "Free text",
  list: "List of numbers",
  matrix: "Feature matrix",
  ignored: "Left out",
};
const FEATURES = ["number", "category", "date", "text", "ignored"];
const OFFERED = {
  nodes: ["id", "label", "node_type", "time", ...FEATURES],
  edges: ["source", "target", "weight", "edge_type", "time", ...FEATURES],
  labels: ["id", "label", "time", "known_at", "ignored"],
  tables: ["label", "time", ...FEATURES],
};
const FIRST_ROWS = 12;

const keyOf = (column) => JSON.stringify([scopeOf(column), column.name]);

/** Without `say` the roles are only shown. */
export function Columns({ columns, said, say }) {
  const [search, setSearch] = useState("");
  // Columns with a role of their own come first, and keep their place while they are being corrected.
  const { current: places } = useRef(new Map());
  for (const column of columns.toSorted((a, b) => (a.role === "number") - (b.role === "number"))) {
    if (!places.has(keyOf(column))) places.set(keyOf(column), places.size);
  }
  const found = columns
    .filter(({ name }) => name.toLowerCase().includes(search.toLowerCase()))
    .toSorted((a, b) => places.get(keyOf(a)) - places.get(keyOf(b)));
  const cells = [
    ["Column", (column) => noted(column.name, column.file)],
    [
      "Read as",
      (column) =>
        noted(say ? html`<${RoleMenu} column=${column} said=${said} say=${say} />` : ROLES[column.role], column.detail),
    ],
  ];
  return html`
    <div class="row apart">
      ${say && html`<h3>How the columns were read</h3>`}
      ${columns.length > FIRST_ROWS && html`
        <${Input}
          type="search"
          aria-label="Find a column"
          placeholder="Find a column"
          value=${search}
          onValue=${setSearch}
        />
      `}
    </div>
    <${Table} label="Columns" columns=${cells} items=${found} first=${FIRST_ROWS} keyOf=${keyOf} />
  `;
}

function RoleMenu({ column, said, say }) {
  // The menu keeps the entries that it first had, so that they do not move under the arrow keys.
  const [firstRole] = useState(column.role);
  const offered = OFFERED[column.part];
  if (!offered || column.role === "matrix") return ROLES[column.role];
  const corrected = heldRoles(said).find(({ scope, name }) => scope === scopeOf(column) && name === column.name);
  const choices = [...new Set([...offered, firstRole, column.role])].map((role) => [
    role,
    ROLES[role] ?? "Not read yet",
  ]);
  // No option sets the other roles: they come back once the correction is withdrawn.
  const correct = (role) => say((old) => withRole(old, column, offered.includes(role) ? role : undefined));
  return html`
    <${Select}
      aria-label="Read ${column.name} of ${column.file} as"
      choices=${choices}
      value=${corrected?.role ?? column.role}
      onValue=${correct}
    />
  `;
}
