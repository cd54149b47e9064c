// The models that the backbone was stacked from, and the columns that mattered.

import { path } from "../../lib/api.js";
import { decimal, percent } from "../../lib/format.js";
import { html } from "../../lib/html.js";
import { useGet } from "../../lib/loading.js";
import { Loaded } from "../../widgets/feedback.js";
import { Bar, Card, Folded } from "../../widgets/layout.js";
import { Table } from "../../widgets/table.js";

const FIRST_ROWS = 10;

export function CandidatesCard({ job, report: { backbone, candidates } }) {
  if (job.scores_id !== null) return null;
  return html`
    <${Card} title="The model">
      ${backbone && html`
        <p class="muted">The backbone is the model that tells the classes apart. A stack is a blend of several.</p>
        <${Stack} backbone=${backbone} scores=${candidates} />
      `}
      <${Folded} title="What mattered"><${Influences} job=${job} /><//>
    <//>
  `;
}

function Influences({ job }) {
  function draw(rows) {
    const columns = [
      ["Column or edges", ({ name, effect }) => html`${name}<${Bar} share=${effect / rows[0].effect} />`],
      ["Mean effect, in points", ({ effect }) => decimal(100 * effect, 1), "number"],
    ];
    return html`<${Table} label="What mattered" columns=${columns} items=${rows} first=${FIRST_ROWS} />`;
  }
  return html`<${Loaded} state=${useGet(path`jobs/${job.id}/influences`)}>${draw}<//>`;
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
