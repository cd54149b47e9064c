// The report's one verdict, and the next step with its button.

import { path, withQuery } from "../../lib/api.js";
import { html } from "../../lib/html.js";
import { Action } from "../../widgets/actions.js";
import { Notice } from "../../widgets/feedback.js";
import { runAgain } from "../job/rerun.js";
import { ModelNames } from "../naming.js";

function step(job, { headline: { action, class_name: name }, audit }) {
  const link = (text, href) => html`<a class="button primary" href=${href}>${text}</a>`;
  if (action === "serve") return html`<${ModelNames} job=${job} />`;
  if (action === "retrain" && audit) {
    return html`<${Action} class="primary" work=${() => runAgain(job, { audit_id: audit.id })}>Train again<//>`;
  }
  return {
    label: link("Add labels", path`#/graphs/${job.graph_id}`),
    retrain: link("Train again", path`#/graphs/${job.graph_id}`),
    audit: link("Plan an audit", path`#/jobs/${job.id}/accept`),
    review: link("Look at those nodes", path`#/jobs/${job.id}/review/likely_unknown`),
    worklist: link("Open the list", withQuery(path`#/jobs/${job.id}/worklist`, { class: name })),
  }[action];
}

export const Headline = ({ job, report, report: { headline } }) =>
  headline &&
  html`
    <${Notice} tone=${headline.tone}>
      <div class="stack">
        <div><h2>${headline.verdict}</h2>${headline.text}</div>
        <div class="row apart"><span><strong>Next:</strong> ${headline.next_step}</span>${step(job, report)}</div>
      </div>
    <//>
  `;
