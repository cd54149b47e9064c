// The models that the backbone was stacked from, and the columns that mattered.

import { decimal, percent } from "../../lib/format.js";
import { html } from "../../lib/html.js";
import { Bar, Card } from "../../widgets/layout.js";
import { Table } from "../../widgets/table.js";

const IMPORTANCE = [
  ["Column", ({ name, importance }) => html`${name}<${Bar} share=${importance} />`],
  ["Share of the trees' gain", ({ importance }) => percent(importance), "number"],
];

export function CandidatesCard({ report: { backbone, candidates, columns } }) {
  if (!backbone && columns.length === 0) return null;
  return html`
    <${Card} title="The model">
      ${backbone && html`<${Stack} backbone=${backbone} scores=${candidates} />`}
      ${columns.length > 0 && html`
        <h3>The columns that mattered</h3>
        <${Table} label="Columns that mattered" columns=${IMPORTANCE} items=${columns} />
      `}
    <//>
  `;
}

function Stack({ backbone: { verdict, held_out_loss: losses, weights, dropped }, scores }) {
  const isFilled = (record) => Object.keys(record).length > 0;
  const columns = [
    ["Candidate", (name) => name],
    isFilled(weights) && ["Share of the stack", (name) => percent(weights[name]), "number"],
    ["Held-out log loss", (name) => decimal(losses[name]), "number"],
    isFilled(scores) && ["Accuracy", (name) => percent(scores[name]?.accuracy), "number"],
    isFilled(scores) && ["ECE", (name) => percent(scores[name]?.ece), "number"],
  ];
  return html`
    <p>${verdict}</p>
    <${Table} label="Candidates" columns=${columns} items=${Object.keys(losses)} />
    ${dropped.length > 0 && html`<small>Dropped early, as not worth their time: ${dropped.join(", ")}.</small>`}
  `;
}
