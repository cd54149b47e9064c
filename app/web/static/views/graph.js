// One graph: what it holds, its jobs, and starting another.

import { get, path, remove, upload } from "../api.js";
import { h } from "../dom.js";
import { counted, number, when } from "../format.js";
import { alertBox, button, card, field, go, heading, paged, table, tiles, warnings } from "../widgets.js";
import { ROLES } from "./columns.js";
import { jobTable } from "./jobs.js";
import { startCard } from "./start.js";

const MOST_COLUMNS = 500;

export function graphTiles({ nodes, edges, features, labelled, classes }) {
  return tiles(
    ["Nodes", number(nodes)],
    ["Edge rows", number(edges)],
    ["Features", number(features)],
    ["Labelled", number(labelled), labelled > 0 && `in ${counted(classes.length, "class", "classes")}`],
  );
}

export async function graphView(id) {
  const graph = await get(path`graphs/${id}`);
  const alert = alertBox();
  const deleteGraph = alert.run(async () => {
    if (!confirm(`Delete ${graph.name}, with its labels, jobs and results?`)) return;
    await remove(path`graphs/${id}`);
    go("#/");
  });
  const [start, jobs] = await Promise.all([
    startCard(graph),
    paged("jobs", { graph_id: id }, (items) => items.length > 0 && card("Jobs on this graph", jobTable(items))),
  ]);
  return [
    h("div", heading(graph.name), h("small", `Uploaded ${when(graph.created_at)}`)),
    graphTiles(graph),
    warnings(graph.warnings),
    start,
    jobs,
    card(null, labelForm(graph), columnList(graph)),
    h("div.row.end", button("Delete graph", deleteGraph, "link.danger")),
    alert,
  ];
}

function labelForm(graph) {
  const [file, alert] = [h("input", { type: "file", required: true }), alertBox()];
  const onsubmit = alert.run(async () => {
    await upload(path`graphs/${graph.id}/labels`, [["labels", file.files[0]]]);
    go(location.hash);
  });
  return h(
    "details",
    { open: !graph.labelled },
    h("summary", "Upload a new label set"),
    h(
      "form.stack",
      { onsubmit },
      field(
        "Labels",
        file,
        "A table of id, label and optional split. Later jobs use it in place of the present labels.",
      ),
      h("div", h("button", "Upload labels")),
      alert,
    ),
  );
}

function columnList({ columns }) {
  const rest = columns.length - MOST_COLUMNS;
  return h(
    "details",
    h("summary", "How the columns were read"),
    table(
      "Columns",
      [
        ["Column", (use) => [use.name, h("small", use.file)]],
        ["Read as", (use) => [ROLES[use.role], h("small", use.detail)]],
      ],
      columns.slice(0, MOST_COLUMNS),
    ),
    rest > 0 && h("small", `And ${number(rest)} more.`),
  );
}
