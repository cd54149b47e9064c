// Lists of jobs, which follow the jobs for as long as they are shown.

import { path } from "../../lib/api.js";
import { shortId, when } from "../../lib/format.js";
import { html } from "../../lib/html.js";
import { useLoad, usePages } from "../../lib/loading.js";
import { Loaded } from "../../widgets/feedback.js";
import { Field, Select } from "../../widgets/form.js";
import { Card, Heading, noted } from "../../widgets/layout.js";
import { Search, useFilters, usePlace } from "../../widgets/search.js";
import { More, Table } from "../../widgets/table.js";
import { isUnfinished, jobTitle, stateBadge, withGraphNames } from "./names.js";

const [BUSY_MS, QUIET_MS] = [1000, 5000];

export const useJobs = (query) =>
  usePages("jobs", query, { keep: true, again: ({ items }) => (items.some(isUnfinished) ? BUSY_MS : QUIET_MS) });

const STATES = [[undefined, "Any"], "queued", "running", "succeeded", "failed", "cancelled"];
const KINDS = [[undefined, "Any"], ["gerdq", "Trained"], ["calibrate", "Calibrated"], ["score", "Applied"]];

const origin = (job) =>
  [shortId(job.id), ...(job.rerun_of ? [`runs ${shortId(job.rerun_of)} again`] : []), ...job.tags].join(" · ");

export function JobTable({ jobs }) {
  const columns = [
    ["Job", (job) => noted(html`<a href=${path`#/jobs/${job.id}`}>${jobTitle(job)}</a>`, origin(job))],
    "graphName" in jobs[0] && ["Graph", (job) => html`<a href=${path`#/graphs/${job.graph_id}`}>${job.graphName}</a>`],
    ["State", stateBadge],
    ["Submitted", (job) => when(job.created_at), "number"],
  ];
  return html`<${Table} label="Jobs" columns=${columns} items=${jobs} keyOf=${(job) => job.id} />`;
}

export function JobsView({ query }) {
  const { filters, bind } = useFilters(query);
  const jobs = useJobs({ search: filters.search, state: filters.state, kind: filters.kind });
  const named = useLoad(() => jobs.data && withGraphNames(jobs.data.items), [jobs.data], { keep: true });
  usePlace("jobs", Boolean(named.data));
  const lacking = Object.values(filters).some(Boolean) ? "such jobs" : "jobs yet";
  const list = (items) =>
    items.length > 0
      ? html`<${JobTable} jobs=${items} /><${More} pages=${jobs} />`
      : html`<p>There are no ${lacking}. <a href="#/">Upload a graph</a> to start one.</p>`;
  return html`
    <${Heading}>Jobs<//>
    <${Card}>
      <div class="row">
        <${Search} bind=${bind} />
        <${Field} label="State"><${Select} choices=${STATES} ...${bind("state")} /><//>
        <${Field} label="Kind"><${Select} choices=${KINDS} ...${bind("kind")} /><//>
      </div>
      <${Loaded} state=${{ data: named.data, error: jobs.error ?? named.error }}>${list}<//>
    <//>
  `;
}
