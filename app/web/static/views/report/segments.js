// How the probabilities hold in each value of the categories.

import { path } from "../../lib/api.js";
import { amount, number } from "../../lib/format.js";
import { html } from "../../lib/html.js";
import { useGet } from "../../lib/loading.js";
import { Loaded } from "../../widgets/feedback.js";
import { Badge, Card, Folded, noted } from "../../widgets/layout.js";
import { Table } from "../../widgets/table.js";

const FIRST_ROWS = 10;
const COLUMNS = [
  ["Segment", (row) => html`${noted(row.value, row.column)}${row.is_off && html`<${Badge} tone="warn">off<//>`}`],
  ["Checked", (row) => number(row.n), "number"],
  ["Expected", (row) => amount(row.expected), "number"],
  ["Observed", (row) => number(row.observed), "number"],
];

export const SegmentsCard = ({ job, report }) =>
  report.metrics &&
  html`
    <${Card}>
      <${Folded} title="Does it hold in every segment?" open=${report.worst_segment !== null}>
        <${Segments} job=${job} />
      <//>
    <//>
  `;

function Segments({ job }) {
  const draw = (rows) =>
    rows.length === 0
      ? html`<p>The nodes have no category column.</p>`
      : html`
          <p class="muted">These count the rarer of two classes, or else the right answers. The worst come first.</p>
          <${Table} label="Segments" columns=${COLUMNS} items=${rows} first=${FIRST_ROWS} />
        `;
  return html`<${Loaded} state=${useGet(path`jobs/${job.id}/segments`)}>${draw}<//>`;
}
