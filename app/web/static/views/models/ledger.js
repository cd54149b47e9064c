// What was served under a name.

import { remove, withQuery } from "../../lib/api.js";
import { percent, when } from "../../lib/format.js";
import { html, useState } from "../../lib/html.js";
import { usePages } from "../../lib/loading.js";
import { Action, Download } from "../../widgets/actions.js";
import { Loaded } from "../../widgets/feedback.js";
import { Field, Input } from "../../widgets/form.js";
import { Card, noted } from "../../widgets/layout.js";
import { More, Table } from "../../widgets/table.js";
import { jobLink } from "../job/names.js";

const [SETTLE_MS, FIRST_ROWS] = [300, 5];
const COLUMNS = [
  ["Node", (row) => row.id],
  ["As of", (row) => when(row.time)],
  ["Predicted", (row) => noted(row.predicted, `${percent(row.confidence)} confident`)],
  ["Outcome", (row) => row.outcome],
  ["Job", (row) => jobLink(row.job_id)],
];

export function LedgerCard({ url, name, onChange }) {
  const [id, setId] = useState("");
  const rows = usePages(`${url}/ledger`, { id: id || null }, { size: FIRST_ROWS, delay: SETTLE_MS });
  const erase = () => remove(withQuery(`${url}/ledger`, { id })).then(onChange);
  const draw = ({ items }) =>
    items.length === 0
      ? html`<p class="muted">No prediction is recorded.</p>`
      : html`
          <${Table} label="Ledger" columns=${COLUMNS} items=${items} /><${More} pages=${rows} />
          ${id && html`
            <div class="row">
              <${Action} class="link danger" ask="Erase all that is recorded of ${id}?" work=${erase}>
                Erase this node
              <//>
            </div>
          `}
        `;
  return html`
    <${Card} title="Ledger">
      <div class="row bottom">
        <${Field} label="Node id"><${Input} type="search" placeholder="All nodes" value=${id} onValue=${setId} /><//>
        <${Download} url="${url}/ledger?format=csv" name="${name}-ledger.csv" large>Download the ledger<//>
      </div>
      <${Loaded} state=${rows}>${draw}<//>
    <//>
  `;
}
