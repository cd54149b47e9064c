// Each class's figures, and the plots of one.

import { path, withQuery } from "../../lib/api.js";
import { decimal, number, percent } from "../../lib/format.js";
import { html, useState } from "../../lib/html.js";
import { Field, Select } from "../../widgets/form.js";
import { Badge, Card, noted } from "../../widgets/layout.js";
import { Plot } from "../../widgets/plot.js";
import { Table } from "../../widgets/table.js";

const FIRST_ROWS = 8;
const NEWNESS = new Map([
  [null, ["neutral", "new"]],
  [true, ["good", "new, learned"]],
  [false, ["warn", "new, not learned"]],
]);

const isNotable = (row) => row.off || row.added;
const badge = (tone, text) => html` <${Badge} tone=${tone}>${text}<//>`;
const nameOf = ({ name, off, added, learned }) => [
  name,
  off && badge("warn", "probability is off"),
  added && badge(...NEWNESS.get(learned)),
];

/** The columns for the `figures` of each class's probability, where any class has them. */
function scoreColumns(classes, figures) {
  const column = (heading, cell) => [heading, (row) => cell(figures(row) ?? {}), "number"];
  if (!classes.some((row) => figures(row)?.n)) return [];
  return [
    column("Mean probability", (of) => noted(percent(of.mean_probability), `true share ${percent(of.share)}`)),
    column("ECE", (of) => percent(of.ece)),
    column("AUROC", (of) => decimal(of.auroc)),
    column("Average precision", (of) => decimal(of.average_precision)),
  ];
}

export function ClassesCard({ job, report: { classes }, audit }) {
  const rows = classes.toSorted((a, b) => isNotable(b) - isNotable(a));
  const [chosen, choose] = useState(classes.indexOf(rows[0]));
  const columns = [
    ["Class", nameOf],
    ["Labels used", (row) => number(row.labelled), "number"],
    ["Nodes predicted", (row) => number(row.predicted), "number"],
    ["Recall", (row) => noted(percent(row.accuracy), row.scored > 0 && `of ${number(row.scored)}`), "number"],
    ...scoreColumns(classes, (row) => row),
  ];
  const audited = scoreColumns(classes, (row) => row.audited);
  const { name, n, audited: hasAudit } = classes[chosen];
  const description = `The reliability of ${name}, and its precision against recall`;
  return html`
    <${Card} title="Classes">
      <${Table} label="Classes" columns=${columns} items=${rows} first=${FIRST_ROWS} />
      ${audited.length > 0 && html`
        <h3>As an audit measured them</h3>
        <${Table} label="Audited classes" columns=${[columns[0], ...audited]} items=${rows} first=${FIRST_ROWS} />
      `}
      <${Field} label="Plots of the class">
        <${Select} choices=${classes.map((row, k) => [k, row.name])} value=${chosen} onValue=${choose} />
      <//>
      ${n > 0 || hasAudit
        ? html`<${Plot} job=${job} audit=${audit} name="class-${chosen}" description=${description} />`
        : html`<p class="muted">No label scores this class, so it has no plots.</p>`}
      <a href=${withQuery(path`#/jobs/${job.id}/accept`, { class: name, audit })}>Find a threshold for ${name}</a>
    <//>
  `;
}
