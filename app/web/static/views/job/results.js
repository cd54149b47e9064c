// A finished job's tabs. Each reads the report afresh, since answers given meanwhile change it.

import { get, path, withQuery } from "../../lib/api.js";
import { html } from "../../lib/html.js";
import { useLoad } from "../../lib/loading.js";
import { Loaded } from "../../widgets/feedback.js";
import { AcceptTab } from "../accept/accept.js";
import { AuditTab } from "../audit/audits.js";
import { NodeTab } from "../node/node.js";
import { ReportTab } from "../report/report.js";
import { ReviewTab } from "../review/review.js";
import { WorklistTab } from "../worklist/worklist.js";
import { CompareTab } from "./compare.js";
import { DownloadTab } from "./download.js";

const TABS = new Map([
  ["report", ["Report", ReportTab]],
  ["worklist", ["Worklist", WorklistTab]],
  ["accept", ["Accept", AcceptTab]],
  ["review", ["Review", ReviewTab]],
  ["audit", ["Audit", AuditTab]],
  ["node", ["Node", NodeTab]],
  ["compare", ["Compare", CompareTab]],
  ["download", ["Download", DownloadTab]],
]);

export function Results({ job, tab, detail, query }) {
  const shown = TABS.has(tab) ? tab : "report";
  const [, Tab] = TABS.get(shown);
  const audit = query.audit;
  const report = useLoad(() => get(path`jobs/${job.id}/report`, { audit_id: audit }), [shown, audit]);
  const link = ([name, [title]]) => html`
    <a href=${withQuery(path`#/jobs/${job.id}/${name}`, { audit })} aria-current=${name === shown ? "page" : null}>
      ${title}
    </a>
  `;
  return html`
    <nav class="tabs" aria-label="Results">${[...TABS].map(link)}</nav>
    ${audit && report.error && html`<a href=${path`#/jobs/${job.id}/${shown}`}>Go by the newest audit instead</a>`}
    <${Loaded} state=${report}>
      ${(data) => html`<${Tab} job=${job} report=${data} detail=${detail} query=${query} />`}
    <//>
  `;
}
