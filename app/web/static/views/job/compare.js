// Two jobs side by side, as the server compares them.

import { path } from "../../lib/api.js";
import { counted, number, percent, shortId } from "../../lib/format.js";
import { html } from "../../lib/html.js";
import { useGet, useLoad } from "../../lib/loading.js";
import { go } from "../../lib/route.js";
import { Loaded } from "../../widgets/feedback.js";
import { Field, Select } from "../../widgets/form.js";
import { Badge, Card, Folded } from "../../widgets/layout.js";
import { Plot } from "../../widgets/plot.js";
import { Table } from "../../widgets/table.js";
import { Verdict } from "../../widgets/verdicts.js";
import { finishedJobs, jobChoice } from "./names.js";

const SIDES = ["first", "second"];

const better = () => html`<${Badge} tone="good">better<//>`;

export function CompareTab({ job, detail }) {
  const finished = useLoad(finishedJobs, []);
  function choose(jobs) {
    const others = jobs.filter(({ id }) => id !== job.id);
    const kin = others.find(({ id }) => id === job.rerun_of) ?? others.find((each) => each.graph_id === job.graph_id);
    const otherId = detail || (kin ?? others[0])?.id;
    if (!otherId) {
      return html`
        <p>
          No other job has finished yet. <a href=${path`#/graphs/${job.graph_id}`}>Start one with other settings</a>.
        </p>
      `;
    }
    return html`
      <${Field} label="Compare with">
        <${Select}
          choices=${others.map(jobChoice)}
          value=${otherId}
          onValue=${(id) => go(path`#/jobs/${job.id}/compare/${id}`)}
        />
      <//>
      <${Comparison} jobs=${[job, others.find(({ id }) => id === otherId) ?? { id: otherId, name: "The other" }]} />
    `;
  }
  return html`<${Card} title="Compare two jobs"><${Loaded} state=${finished}>${choose}<//><//>`;
}

function Comparison({ jobs }) {
  const comparison = useGet(path`jobs/${jobs[0].id}/comparison`, { with: jobs[1].id });
  const headings = jobs.map((job, k) => `${job.name || (k ? "The other" : "This job")}, ${shortId(job.id)}`);
  const sides = (cell, style) => SIDES.map((side, k) => [headings[k], (row) => cell(row, side), style]);
  const figure = (row, side) => html`${row.better === side && better()} ${percent(row[side])}`;
  const draw = ({ verdict, rows, differences, shared_nodes: shared, changed_predictions: changed }) => html`
    <${Verdict} of=${verdict} />
    ${rows.length > 0 && html`
      <${Table} label="Figures" columns=${[["Figure", (row) => row.title], ...sides(figure, "number")]} items=${rows} />
    `}
    <p class="muted">
      The jobs share ${counted(shared, "unlabelled node")}, and predict another class for ${number(changed)} of them.
    </p>
    <h3>What differs</h3>
    ${differences.length > 0
      ? html`
          <${Table}
            label="Differences"
            columns=${[["What", (row) => row.what], ...sides((row, side) => row[side])]}
            items=${differences}
          />
        `
      : html`<p>Nothing: the jobs have the same inputs and settings.</p>`}
    <${Folded} title="Each job's reliability">
      ${jobs.map((job, k) => html`<${Reliability} key=${job.id} job=${job} title=${headings[k]} />`)}
    <//>
  `;
  return html`<${Loaded} state=${comparison}>${draw}<//>`;
}

function Reliability({ job, title }) {
  const plots = useGet(path`jobs/${job.id}/plots`);
  const draw = (names) =>
    names.includes("reliability")
      ? html`<${Plot} job=${job} name="reliability" description="${title}: accuracy against confidence" />`
      : html`<p>This job has no labels to be scored on.</p>`;
  return html`<h3><a href=${path`#/jobs/${job.id}`}>${title}</a></h3><${Loaded} state=${plots}>${draw}<//>`;
}
