// The first screen: upload a graph, or open one.

import { path } from "../lib/api.js";
import { graphTitle, number, when } from "../lib/format.js";
import { html } from "../lib/html.js";
import { usePages } from "../lib/loading.js";
import { Loaded } from "../widgets/feedback.js";
import { Card, Heading, noted } from "../widgets/layout.js";
import { Search, useFilters, usePlace } from "../widgets/search.js";
import { More, Table } from "../widgets/table.js";
import { UploadCard } from "./upload/upload.js";

const link = (graph) => html`<a href=${path`#/graphs/${graph.id}`}>${graphTitle(graph)}</a>`;
const COLUMNS = [
  ["Name", (graph) => noted(link(graph), graph.tags.join(" · "))],
  ["Nodes", (graph) => number(graph.nodes), "number"],
  ["Edge rows", (graph) => number(graph.edges), "number"],
  ["Labelled", (graph) => number(graph.labelled), "number"],
  ["Uploaded", (graph) => when(graph.created_at), "number"],
];

export function HomeView({ query }) {
  const { filters, bind } = useFilters(query);
  const graphs = usePages("graphs", { search: filters.search }, { keep: true });
  usePlace("graphs", Boolean(graphs.data));
  const list = ({ items }) =>
    (items.length > 0 || "search" in filters) &&
    html`
      <${Card} title="Your graphs">
        <div class="row"><${Search} bind=${bind} /></div>
        <${Table} label="Graphs" columns=${COLUMNS} items=${items} />
        <${More} pages=${graphs} />
      <//>
    `;
  return html`
    <div>
      <${Heading}>Know which predictions to trust<//>
      <p class="muted">
        Upload your tables or a graph, with some labels. Get a calibrated confidence for every node,
        unknown kinds included.
      </p>
    </div>
    <${UploadCard} />
    <${Loaded} state=${graphs}>${list}<//>
  `;
}
