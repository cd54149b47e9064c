// What became of the edges' weights.

import { decimal, number } from "../../lib/format.js";
import { html } from "../../lib/html.js";
import { Card, Folded, noted } from "../../widgets/layout.js";
import { Table } from "../../widgets/table.js";
import { nodeLink } from "../job/names.js";

const KINDS = [
  ["Kind of edge that was lowered", (kind) => kind.name],
  ["Rows", (kind) => number(kind.rows), "number"],
  ["Median multiplier", (kind) => decimal(kind.multiplier), "number"],
  ["That of the others", (kind) => decimal(kind.others), "number"],
];

export function EdgesCard({ job, report: { reweighting }, figure }) {
  if (!reweighting) return null;
  const { verdict, lowered_share: lowered, most_lowered: edges, episodes, kinds } = reweighting;
  const columns = [
    ["Node", (edge) => noted(nodeLink(job, edge.source), edge.source_class)],
    ["Neighbour", (edge) => noted(nodeLink(job, edge.target), edge.target_class)],
    ["Multiplier", (edge) => decimal(edge.multiplier), "number"],
  ];
  return html`
    <${Card} title="Edge weights">
      <p class="muted">A multiplier is the factor, up to 1, on an edge's weight. A low one mutes the edge.</p>
      <p>${verdict}</p>
      ${kinds.length > 0 && html`<${Table} label="Kinds of edge" columns=${KINDS} items=${kinds} />`}
      ${lowered > 0 && figure("multipliers", "The distribution of the edges' multipliers")}
      ${edges.length > 0 && html`
        <${Folded} title="The most lowered edges">
          <${Table} label="Lowered edges" columns=${columns} items=${edges} />
        <//>
      `}
      ${episodes.length > 0 && html`
        <${Folded} title="Training, episode by episode">
          ${figure("training", "Loss, reward and the share of lowered edges in each episode")}
        <//>
      `}
    <//>
  `;
}
