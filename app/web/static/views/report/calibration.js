// The job's calibration beside that of the controls.

import { counted, decimal, percent, span } from "../../lib/format.js";
import { html } from "../../lib/html.js";
import { Notice } from "../../widgets/feedback.js";
import { Badge, Card, Folded, noted } from "../../widgets/layout.js";
import { Table } from "../../widgets/table.js";

const CONTROLS = {
  raw: "Raw model",
  temperature: "Temperature only",
  uniform: "One weight for all edges",
  shuffled: "The learned weights, shuffled",
  gerdq: "The learned weights",
};
const SCORED_ON = { "cross-validation": "cross-validated", backtest: "backtested" };
const FIGURES = { accuracy: "accuracy", ece: "ECE", nll: "log loss" };
const MARK_TONES = { better: "good", worse: "bad" };

function marksOf(marks) {
  const badges = Object.entries(FIGURES)
    .filter(([name]) => marks[name])
    .map(([name, title]) => html`<${Badge} tone=${MARK_TONES[marks[name]]}>${title} ${marks[name]}<//>`);
  return badges.length > 0
    ? html`<div class="row">${badges}</div>`
    : html`<span class="muted">no clear difference</span>`;
}

export function CalibrationCard({ report, figure }) {
  const { metrics, comparison, marks, typical, backbone, evaluated_on: scoredOn } = report;
  if (!metrics) return null;
  const rows = [
    ...Object.entries(comparison).map(([name, row]) => ({ ...row, title: CONTROLS[name] ?? name, marks: marks[name] })),
    { ...metrics, title: html`<strong>This job</strong>` },
  ];
  const columns = [
    ["Predictions", (row) => row.title],
    ["Accuracy", (row) => percent(row.accuracy), "number"],
    ["ECE", (row) => noted(percent(row.ece), span(row.ece_interval)), "number"],
    ["Log loss", (row) => decimal(row.nll), "number"],
    rows.some((row) => row.marks) && [
      `${"gerdq" in comparison ? "The learned weights" : "This job"} against it`,
      (row) => row.marks && marksOf(row.marks),
    ],
  ];
  return html`
    <${Card} title="Is the confidence right?">
      <p class="muted">
        Scored on ${counted(metrics.n, `${SCORED_ON[scoredOn] ?? scoredOn} node`)} of known classes. The calibration
        error (ECE) is the mean gap between confidence and accuracy. Ranges are 95% intervals.
      </p>
      ${!typical && html`
        <${Notice} tone="warn">
          The labels may be unlike the other nodes, so these figures are not typical of the graph.
        <//>
      `}
      ${figure("reliability", "Accuracy against confidence on known classes, before and after")}
      <${Table} label="Controls" columns=${columns} items=${rows} />
      ${rows.length > 1 && backbone && backbone.choice !== "gcn" && html`
        <small>This job's backbone is ${backbone.choice}. The other rows come from the GCN alone.</small>
      `}
      <${Folded} title="Entropy of the predictions">
        ${figure("entropy", "The entropy of the predictions, before and after")}
      <//>
    <//>
  `;
}
