// Why a node got its probability of a class.

import { path } from "../../lib/api.js";
import { percent, signed } from "../../lib/format.js";
import { html } from "../../lib/html.js";
import { Loaded } from "../../widgets/feedback.js";
import { Field, Select } from "../../widgets/form.js";
import { Bar, Card } from "../../widgets/layout.js";
import { Table } from "../../widgets/table.js";
import { NO_CLASS } from "../labelling/answers.js";

export function ReasonsCard({ job, node, classes, explanation, className, onClass }) {
  if (job.scores_id !== null) return html`<p class="muted">Your own model's scores cannot be explained here.</p>`;
  const choices = [...classes, ...(node.p_unknown_estimated ? [[NO_CLASS, "No known class"]] : [])];
  const link = (id) => html`<a href=${path`#/jobs/${job.id}/node/${id}`}>Open</a>`;
  const reason = ({ kind, name, text, effect }) =>
    html`${text} ${kind === "neighbour" && link(name)}<${Bar} share=${Math.abs(effect)} />`;
  const columns = [
    ["Reason", reason],
    ["Points", ({ effect }) => signed(effect), "number"],
  ];
  const draw = ({ base, reasons, rest, probability }) => html`
    <p>A typical node gets ${percent(base)}. This one gets <strong>${percent(probability)}</strong>.</p>
    <${Table} label="Reasons" columns=${columns} items=${[...reasons, { text: "Everything else", effect: rest }]} />
  `;
  return html`
    <${Card} title="Why">
      <div class="row">
        <${Field} label="The probability of">
          <${Select} choices=${choices} value=${className ?? node.predicted} onValue=${onClass} />
        <//>
      </div>
      <${Loaded} state=${explanation}>${(data) => data && draw(data)}<//>
    <//>
  `;
}
