// The first screen: upload a graph, or open one.

import { path } from "../api.js";
import { h } from "../dom.js";
import { number, when } from "../format.js";
import { card, heading, paged, table } from "../widgets.js";
import { uploadCard } from "./upload.js";

const COLUMNS = [
  ["Name", (graph) => h("a", { href: path`#/graphs/${graph.id}` }, graph.name)],
  ["Nodes", (graph) => number(graph.nodes), "number"],
  ["Edge rows", (graph) => number(graph.edges), "number", "optional"],
  ["Labelled", (graph) => number(graph.labelled), "number"],
  ["Uploaded", (graph) => when(graph.created_at), "number", "optional"],
];

export async function homeView(signal) {
  return [
    h(
      "div",
      heading("Know which predictions to trust"),
      h(
        "p.muted",
        "Upload a graph with some labels. Get a calibrated confidence for every node, unknown kinds included.",
      ),
    ),
    uploadCard(signal),
    await paged("graphs", {}, (graphs) => graphs.length > 0 && card("Your graphs", table("Graphs", COLUMNS, graphs))),
  ];
}
