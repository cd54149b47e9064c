// A node as it was uploaded: its own columns, and its neighbours with theirs.

import { counted, number } from "../../lib/format.js";
import { html, useState } from "../../lib/html.js";
import { Badge } from "../../widgets/layout.js";
import { More } from "../../widgets/table.js";

const [FIRST_COLUMNS, COLUMNS_OF_A_NEIGHBOUR, SHORT] = [12, 6, 16];

/** Words say more to a person than measurements do, so they come first. */
const byInterest = (attributes) =>
  Object.entries(attributes)
    .filter(([, value]) => value !== null && value !== "")
    .toSorted(([, a], [, b]) => Number.isFinite(Number(a)) - Number.isFinite(Number(b)));

const attribute = ([name, value]) =>
  html`<div class=${value.length > SHORT ? "long" : null}><dt>${name}</dt><dd>${value}</dd></div>`;

export function Attributes({ of }) {
  const [showsAll, setShowsAll] = useState(false);
  const all = byInterest(of);
  const shown = showsAll ? all : all.slice(0, FIRST_COLUMNS);
  if (all.length === 0) return html`<p class="muted">The upload has no columns for this node.</p>`;
  return html`
    <dl class="attributes">${shown.map(attribute)}</dl>
    ${shown.length < all.length && html`
      <div>
        <button type="button" class="link" onClick=${() => setShowsAll(true)}>
          Show all ${number(all.length)} columns
        </button>
      </div>
    `}
  `;
}

const glimpse = (attributes) =>
  byInterest(attributes)
    .slice(0, COLUMNS_OF_A_NEIGHBOUR)
    .map(([name, value]) => `${name}: ${value}`)
    .join(" · ");

/** A neighbour's first columns, and those of the edges to it. */
export function Glimpse({ of: { attributes, edges, n_edges: count } }) {
  const described = edges.filter((edge) => glimpse(edge.attributes));
  const edgeLine = (edge) =>
    html`<small>${edge.outgoing ? "→ to it" : "← from it"} · ${glimpse(edge.attributes)}</small>`;
  return html`
    <small class="glimpse">${glimpse(attributes)}</small>
    ${described.map(edgeLine)}
    ${described.length > 0 && count > edges.length && html`<small>${counted(count, "edge")} in all</small>`}
  `;
}

export function Item({ item, pages }) {
  const neighbour = (each) =>
    html`<li>${each.id} ${each.label !== null && html`<${Badge}>${each.label}<//>`}<${Glimpse} of=${each} /></li>`;
  return html`
    <${Attributes} of=${item.attributes} />
    <h4>${counted(item.degree, "neighbour")}</h4>
    ${item.degree > 0 && html`<ul class="neighbours">${item.neighbours.map(neighbour)}</ul>`}
    <${More} pages=${pages} />
  `;
}
