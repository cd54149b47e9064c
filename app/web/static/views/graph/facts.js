// What a graph holds, whether it is stored or only checked.

import { counted, day, number } from "../../lib/format.js";
import { html } from "../../lib/html.js";
import { Tile, Tiles } from "../../widgets/layout.js";

const MOST_TYPES = 12;

function types(title, counts) {
  const all = Object.entries(counts);
  const named = all.slice(0, MOST_TYPES).map(([name, count]) => `${name} (${number(count)})`);
  const rest = all.length > MOST_TYPES && ` and ${number(all.length - MOST_TYPES)} more`;
  return all.length > 0 && html`<p><strong>${title}:</strong> ${named.join(", ")}${rest}</p>`;
}

export const GraphFacts = ({ graph }) => html`
  <${Tiles}>
    <${Tile} name="Nodes" value=${number(graph.nodes)} />
    <${Tile} name="Edge rows" value=${number(graph.edges)}>${graph.directed ? "directed" : "not directed"}<//>
    <${Tile} name="Features" value=${number(graph.features)}>
      ${graph.edge_features > 0 && `and ${number(graph.edge_features)} on the edges`}
    <//>
    <${Tile} name="Labelled" value=${number(graph.labelled)}>
      ${graph.labelled > 0 && `in ${counted(graph.classes.length, "class", "classes")}`}
    <//>
  <//>
  ${graph.timeline && html`
    <p>
      <strong>A timeline:</strong> labels from ${day(graph.timeline.first)} to ${day(graph.timeline.last)}. Each is
      predicted from what happened before its time.
    </p>
  `}
  ${types("Node types", graph.node_types)} ${types("Edge types", graph.edge_types)}
`;
