// A graph's lineage, and making its next version from what changed.

import { path, upload } from "../../lib/api.js";
import { number, shortId, when } from "../../lib/format.js";
import { html, useMemo, useState } from "../../lib/html.js";
import { usePages } from "../../lib/loading.js";
import { go } from "../../lib/route.js";
import { Form } from "../../widgets/actions.js";
import { Notice } from "../../widgets/feedback.js";
import { binder, Field, FileInput } from "../../widgets/form.js";
import { Card, Folded } from "../../widgets/layout.js";
import { More, Table } from "../../widgets/table.js";

import { Reading, useReading } from "../upload/reading.js";

const OPTIONS = ["on_missing_node", "header", "decimal_comma", "day_first", "unlabelled_values", "ignore_columns"];
const TABLES = ["tables", "New rows of the tables", "One file for each table, under its name."];
const PARTS = [
  ["nodes", "New or changed nodes", "A row replaces the node of its id."],
  ["edges", "New edges", "Rows are always added."],
  ["labels", "New or changed answers", "A table of id and label."],
  ["features", "Matrix rows", "One for each of those nodes, if the graph has a matrix."],
  ["remove_nodes", "Nodes to remove", "A table of id. Their edges go too."],
  ["remove_edges", "Edges to remove", "A table of source, target and optional type."],
  ["remove_labels", "Labels to remove", "A table of id."],
];

function changed({ changes }) {
  if (!changes) return "The first upload";
  const counts = Object.entries(changes).filter(([, count]) => Number.isInteger(count) && count > 0);
  return counts.map(([what, count]) => `${what.replace("_", " ")}: ${number(count)}`).join(", ") || "No change";
}

export function VersionsCard({ graph }) {
  const lineage = usePages(path`graphs/${graph.id}/versions`);
  const items = lineage.data?.items ?? [];
  const link = ({ id, version }) =>
    id === graph.id
      ? `${version} (this one)`
      : html`<a href=${path`#/graphs/${id}`}>Version ${version}</a> ${shortId(id)}`;
  const columns = [
    ["Version", link],
    ["Changes", changed],
    ["Uploaded", (each) => when(each.created_at), "number"],
  ];
  return html`
    <${Card} title="Versions">
      ${(items.length > 1 || graph.changes) && html`
        <${Table} label="Versions" columns=${columns} items=${items} /><${More} pages=${lineage} />
      `}
      <${Folded} title="Send what has changed"><${NextVersion} key=${graph.id} graph=${graph} /><//>
    <//>
  `;
}

function NextVersion({ graph }) {
  const [files, setFiles] = useState({});
  const bind = binder(files, setFiles);
  const chosen = useMemo(
    () => Object.entries(files).flatMap(([part, given = []]) => [given].flat().map((file) => [part, file])),
    [files],
  );
  const url = path`graphs/${graph.id}/versions`;
  const reading = useReading(url, chosen);
  const store = async () => go(path`#/graphs/${(await upload(url, reading.form)).id}`);
  const parts = graph.tables.length > 0 ? [TABLES, ...PARTS.filter(([part]) => /labels|remove/.test(part))] : PARTS;
  const field = ([part, label, hint]) => html`
    <${Field} label=${label} hint=${hint}>
      <${FileInput} multiple=${part === "tables"} onValue=${bind(part).onValue} />
    <//>
  `;
  const preview = (version) => html`
    <p><strong>This would change:</strong> ${changed(version)}</p>
    ${version.changes.new_classes.length > 0 && html`
      <${Notice} tone="warn">New classes: ${version.changes.new_classes.join(", ")}.<//>
    `}
  `;
  return html`
    <p class="muted">The files are read as this graph's were. This graph and its jobs stay as they are.</p>
    <div class="fields">${parts.map(field)}</div>
    ${chosen.length > 0 && html`<${Reading} reading=${reading} fields=${OPTIONS} isFixed>${preview}<//>`}
    <${Form} work=${store} submit="Make a new version" disabled=${!reading.reply && !reading.isWaiting} />
  `;
}
