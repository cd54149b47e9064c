// A job's audits.

import { path, remove } from "../../lib/api.js";
import { number, when } from "../../lib/format.js";
import { html } from "../../lib/html.js";
import { usePages } from "../../lib/loading.js";
import { setQuery } from "../../lib/route.js";
import { Action } from "../../widgets/actions.js";
import { Loaded } from "../../widgets/feedback.js";
import { Card, noted } from "../../widgets/layout.js";
import { More, Table } from "../../widgets/table.js";
import { AuditView } from "./audit.js";
import { DrawCard } from "./draw.js";

const POLL_MS = 5000;
const DELETION = "Delete this audit and its answers? If it has tried to prove something, that try still counts.";

export const AuditTab = ({ job, report, detail, query }) =>
  detail
    ? html`<${AuditView} key=${detail} job=${job} report=${report} id=${detail} />`
    : html`<${AuditList} job=${job} chosen=${query.audit} /><${DrawCard} job=${job} report=${report} />`;

function AuditList({ job, chosen }) {
  const audits = usePages(path`jobs/${job.id}/audits`, {}, { again: () => POLL_MS });
  async function deleteAudit({ id }) {
    await remove(path`jobs/${job.id}/audits/${id}`);
    if (id === chosen) setQuery({});
    audits.reload();
  }
  const columns = [
    [
      "Audit",
      (audit) =>
        noted(
          html`<a href=${path`#/jobs/${job.id}/audit/${audit.id}`}>${audit.description}</a>`,
          when(audit.created_at),
        ),
    ],
    [
      "Answered",
      (audit) =>
        noted(
          `${number(audit.n_answered)} of ${number(audit.size)}`,
          audit.stages.length > 1 && `stage ${audit.stage} of ${audit.stages.length}`,
        ),
      "number",
    ],
    [
      "",
      (audit) => html`<${Action} class="link danger" ask=${DELETION} work=${() => deleteAudit(audit)}>Delete<//>`,
      "number",
    ],
  ];
  const list = ({ items }) =>
    items.length > 0 &&
    html`
      <${Card} title="Audits of this job">
        <${Table} label="Audits" columns=${columns} items=${items} keyOf=${(audit) => audit.id} />
        <${More} pages=${audits} />
      <//>
    `;
  return html`<${Loaded} state=${audits}>${list}<//>`;
}
