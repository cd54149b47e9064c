// A timeline's predictions, period by period.

import { day, decimal, number, percent, span } from "../../lib/format.js";
import { html } from "../../lib/html.js";
import { Card, Folded, noted } from "../../widgets/layout.js";
import { Table } from "../../widgets/table.js";

const COLUMNS = [
  ["From", (row) => day(row.start)],
  ["Rows", (row) => number(row.n), "number"],
  ["Expected", (row) => percent(row.expected), "number"],
  ["Observed", (row) => noted(percent(row.observed), span(row.interval)), "number"],
  ["Accuracy", (row) => percent(row.accuracy), "number"],
  ["AUROC", (row) => decimal(row.auroc), "number"],
];

export const BacktestCard = ({ report: { backtest }, figure }) =>
  backtest &&
  html`
    <${Card} title="How would it have done in the past?">
      <p class="muted">
        Each period is predicted by a model that knew only the time before it. The shares are those
        of ${backtest.class_name}. AUROC is the chance that such a node is ranked above another.
      </p>
      ${figure("backtest", "Expected against observed, period by period")}
      <${Folded} title="The figures"><${Table} label="Backtest" columns=${COLUMNS} items=${backtest.periods} /><//>
    <//>
  `;
