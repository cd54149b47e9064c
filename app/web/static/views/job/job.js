// One job: its progress, and then its results.

import { get, path, post, remove } from "../../lib/api.js";
import { capitalised, shortId, when } from "../../lib/format.js";
import { html } from "../../lib/html.js";
import { useLoad } from "../../lib/loading.js";
import { go } from "../../lib/route.js";
import { Action } from "../../widgets/actions.js";
import { Loaded, Notice, told } from "../../widgets/feedback.js";
import { Card, Heading } from "../../widgets/layout.js";
import { ModelNames, Renaming, Tags } from "../naming.js";
import { isUnfinished, jobLink, jobTitle, stateBadge, withGraphNames } from "./names.js";
import { Results } from "./results.js";

const POLL_MS = 600;

export function JobView({ id, ...place }) {
  const load = async () => (await withGraphNames([await get(path`jobs/${id}`)]))[0];
  const state = useLoad(load, [id], { again: (job) => isUnfinished(job) && POLL_MS });
  const draw = (job) => html`<${Job} job=${job} place=${place} onChange=${state.reload} />`;
  return html`<${Loaded} state=${state}>${draw}<//>`;
}

function Job({ job, place, onChange }) {
  const [graph, source] = [path`#/graphs/${job.graph_id}`, job.source_job_id];
  const done = `${Math.floor(100 * job.progress.fraction)}%`;
  async function deleteJob() {
    await remove(path`jobs/${job.id}`);
    go(graph);
  }
  const header = html`
    <div>
      <div class="row">
        <${Heading} title=${isUnfinished(job) ? `${done} ${jobTitle(job)}` : null}>${jobTitle(job)}<//>
        ${stateBadge(job)}
      </div>
      <small>
        <a href=${graph}>${job.graphName}</a> · ${when(job.created_at)} · ${shortId(job.id)}
        ${job.rerun_of && html` · <a href=${path`#/jobs/${job.rerun_of}`}>runs ${shortId(job.rerun_of)} again</a>`}
        ${source && html` · applies ${jobLink(source, `the model of ${shortId(source)}`)}`}
        ${job.model && html` · served as <a href=${path`#/models/${job.model}`}>${job.model}</a>`}
      </small>
      <${Tags} of=${job.tags} />
    </div>
  `;
  if (isUnfinished(job)) return html`${header}<${Progress} job=${job} done=${done} />`;
  return html`
    ${header}
    ${job.state === "succeeded"
      ? html`<${Results} job=${job} ...${place} />`
      : html`<${Stopped} job=${job} graph=${graph} />`}
    <${Card} key=${job.id}>
      <${Renaming} url=${path`jobs/${job.id}`} item=${job} onChange=${onChange} />
      ${("model" in job.artifacts || (job.kind === "score" && job.state === "succeeded")) &&
      html`<${ModelNames} job=${job} />`}
    <//>
    <div class="row end">
      <${Action} class="link danger" ask="Delete this job, with its results, audits and answers?" work=${deleteJob}>
        Delete job
      <//>
    </div>
  `;
}

const Progress = ({ job, done }) => html`
  <${Card}>
    <div class="row apart">
      <strong role="status">
        ${job.state === "queued" ? "Waiting for a worker" : capitalised(job.progress.stage)}
      </strong>
      <span class="muted">${done}</span>
    </div>
    <progress aria-label="Progress" value=${job.progress.fraction || undefined} />
    <div class="row apart">
      <small>You can close this page: the job goes on.</small>
      <${Action} class="danger" work=${() => post(path`jobs/${job.id}/cancel`)}>Cancel job<//>
    </div>
  <//>
`;

const Stopped = ({ job, graph }) => html`
  <${Card}>
    <${Notice} tone=${job.error ? "bad" : "warn"}>${told(job.error ?? "The job was cancelled.")}<//>
    <a href=${graph}>Start another job on this graph</a>
  <//>
`;
