// The review queue: label what the model doubts, name new classes, and run again.

import { path } from "../../lib/api.js";
import { counted, number, percent } from "../../lib/format.js";
import { html } from "../../lib/html.js";
import { usePages } from "../../lib/loading.js";
import { go } from "../../lib/route.js";
import { Action } from "../../widgets/actions.js";
import { Loaded, Notice } from "../../widgets/feedback.js";
import { Switch } from "../../widgets/form.js";
import { Card, Folded, noted } from "../../widgets/layout.js";
import { More, Table } from "../../widgets/table.js";
import { fileName, nodeLink } from "../job/names.js";
import { runAgain } from "../job/rerun.js";
import { useAnswers } from "../labelling/answers.js";
import { Labeller, Progress } from "../labelling/labeller.js";
import { SheetCard } from "../labelling/sheet.js";
import { NewClass, useNewClasses } from "./new-class.js";

const REASONS = {
  likely_unknown: "Likely unknown",
  torn: "Torn between classes",
  label_looks_wrong: "Label looks wrong",
};
const [FIRST_PAGE, LARGEST_SHEET] = [50, 1000];

export function ReviewTab({ job, report, detail }) {
  const [labels, known] = [path`jobs/${job.id}/review/labels`, report.classes.map(({ name }) => name)];
  const reason = Object.hasOwn(REASONS, detail) ? detail : undefined;
  const answers = useAnswers({ from: labels, to: labels, draft: job.id, classes: known });
  const draw = () => html`<${Review} job=${job} reason=${reason} known=${known} answers=${answers} />`;
  return html`<${Loaded} state=${answers}>${draw}<//>`;
}

function Review({ job, reason, known, answers }) {
  // The first page reaches past the nodes that have been answered.
  const queue = usePages(path`jobs/${job.id}/review-queue`, { reason }, { size: answers.saved.size + FIRST_PAGE });
  const added = useNewClasses(known, answers);
  const classes = [...known, ...added];
  const draw = () => html`<${Queue} key=${reason} ...${{ job, queue, reason, classes, answers }} />`;
  return html`
    <${Card} title="The nodes most worth a look"><${Loaded} state=${queue}>${draw}<//><//>
    ${answers.all.size > 0 && html`<${Learn} job=${job} answers=${answers} added=${added} />`}
    <${SheetCard}
      url=${path`jobs/${job.id}/review/sheet`}
      query=${{ reason, limit: Math.min(queue.data?.items.length || FIRST_PAGE, LARGEST_SHEET) }}
      name=${fileName(job, "review")}
      classes=${classes}
      answers=${answers}
      takesNewClasses
    />
  `;
}

function Queue({ job, queue, reason, classes, answers }) {
  const { items, counts } = queue.data;
  const countOf = (name) => (name ? (counts[name] ?? 0) : Object.values(counts).reduce((sum, count) => sum + count, 0));
  const filters = [[undefined, "All"], ...Object.entries(REASONS)].map(([name, title]) => [
    name,
    html`${title} <span class="muted">${number(countOf(name))}</span>`,
  ]);
  const filter = html`
    <${Switch}
      label="Reason"
      choices=${filters}
      value=${reason}
      onValue=${(name) => go(path`#/jobs/${job.id}/review/${name ?? ""}`)}
    />
  `;
  if (items.length === 0) return html`${filter}<p>No node needs a look${reason && " for this reason"}.</p>`;

  const nodes = items.map(({ id }) => id);
  const why = (item) => `${REASONS[item.reason]}${item.cluster === null ? "" : `, group ${item.cluster + 1}`}`;
  function about(id) {
    const item = items.find((each) => each.id === id);
    return item && html`<${Notice}><strong class="headline">${why(item)}</strong>${item.detail}<//>`;
  }
  const columns = [
    ["Node", (item) => nodeLink(job, item.id)],
    ["Why", why],
    ["Predicted", (item) => noted(item.predicted, `${percent(item.confidence)} confident`)],
    ["Answer", (item) => answers.get(item.id)],
  ];
  return html`
    ${filter}
    <${Labeller}
      job=${job}
      nodes=${nodes}
      total=${countOf(reason)}
      classes=${classes}
      answers=${answers}
      about=${about}
      extra=${(give) => html`<${NewClass} classes=${classes} onAnswer=${give} />`}
      onNearEnd=${queue.more}
    />
    <${Progress} nodes=${nodes} total=${countOf(reason)} answers=${answers} />
    <${Folded} title="The queue as a list">
      <${Table} label="Review queue" columns=${columns} items=${items} /><${More} pages=${queue} />
    <//>
  `;
}

function Learn({ job, answers, added }) {
  const labels = [...answers.all.values()];
  const sizes = added.map((name) => [name, labels.filter((label) => label === name).length]).filter(([, size]) => size);
  return html`
    <${Card} title="Learn from the answers">
      ${sizes.length > 0 && html`
        <p>New: ${sizes.map(([name, size]) => `${name} (${counted(size, "node")})`).join(", ")}.</p>
      `}
      <div class="row">
        <${Action} class="primary" disabled=${answers.unsent.size > 0} work=${() => runAgain(job, { review: true })}>
          Run again with ${counted(labels.length, "answer")}
        <//>
      </div>
      <small>They are added to this job's labels as a new label set, for a new job. This job stays as it is.</small>
    <//>
  `;
}
