// Starting a job of one of the three kinds.

import { get, path, postOnce, upload } from "../../lib/api.js";
import { html, useState } from "../../lib/html.js";
import { useLoad } from "../../lib/loading.js";
import { go } from "../../lib/route.js";
import { requestFields } from "../../lib/schema.js";
import { Form } from "../../widgets/actions.js";
import { Loaded, Warnings } from "../../widgets/feedback.js";
import { binder, Field, FileInput, Input, Select, Switch } from "../../widgets/form.js";
import { Card, Folded } from "../../widgets/layout.js";
import { finishedJobs, jobChoice } from "../job/names.js";
import { labelSetChoice } from "./labels.js";
import { requestOf, Settings } from "./settings.js";

const KINDS = [
  ["gerdq", "Train and reweight"],
  ["calibrate", "Calibrate my model"],
  ["score", "Apply an earlier job"],
];
const PURPOSES = {
  gerdq:
    "Trains a model on your labels, lowers the edges that mislead it, and calibrates. The defaults suit most graphs.",
  calibrate:
    "Keeps your model. Mark the nodes that it trained on with the split “train”, and the other labelled ones “val”.",
  score: "Applies a finished job's model to this graph without training, and reports what has drifted.",
};
const SCORE_KINDS = [
  [undefined, "Choose…"],
  ["logits", "Logits"],
  ["log_probs", "Log probabilities"],
  ["probs", "Probabilities"],
];

export function StartCard({ graph, labelSets }) {
  // A graph without labels is most likely there to be scored, if there is a model to do it.
  const models = useLoad(applicable, []);
  const [chosenKind, setKind] = useState();
  const kind = chosenKind ?? (labelSets.length === 0 && models.data?.length > 0 ? "score" : "gerdq");
  const [values, setValues] = useState({});
  const bind = binder(values, setValues);
  const fields = useLoad(() => requestFields(`/jobs/${kind}`), [kind]);
  const labels = labelSets.find(({ id }) => id === values.labels_id) ?? labelSets[0];
  const classes = labels?.classes ?? [];
  const applied = kind === "score" && models.data?.find(({ choice }) => choice[0] === values.job_id);
  const takesScores = kind === "calibrate" || applied?.kind === "calibrate";

  // Scores that were read with warnings wait for a second click, unless the form changes.
  const [uploaded, setUploaded] = useState({});
  const stored = takesScores && uploaded.values === values ? uploaded.scores : undefined;
  const doubted = stored?.warnings.length > 0 && stored;

  async function start() {
    const request = { graph_id: graph.id, labels_id: labels?.id, ...requestOf(values, fields.data, classes) };
    if (takesScores) {
      const scores = stored ?? (await uploadScores(graph, values));
      setUploaded({ scores, values });
      if (!stored && scores.warnings.length > 0) return;
      request.scores_id = scores.id;
    }
    if (kind === "score") {
      Object.assign(request, applied.model ? { model: applied.model } : { job_id: applied.id });
      if (values.as_of) request.as_of = values.as_of;
    }
    go(path`#/jobs/${(await postOnce(`jobs/${kind}`, request)).id}`);
  }
  const settings = (taken) =>
    html`<${Settings} fields=${taken} graph=${graph} classes=${classes} values=${values} bind=${bind} />`;
  return html`
    <${Card} title="Start a job">
      <${Switch} label="Kind of job" choices=${KINDS} value=${kind} onValue=${setKind} />
      <${Form} work=${start} submit=${doubted ? "Start job all the same" : "Start job"} disabled=${!fields.data}>
        <p class="muted">${PURPOSES[kind]}</p>
        ${kind === "score" && html`<${ModelField} models=${models} bind=${bind} />`}
        ${takesScores && html`<${ScoreFields} classes=${classes} bind=${bind} />`}
        ${labelSets.length > 1 && html`
          <${Field} label="Labels to use">
            <${Select} choices=${labelSets.map(labelSetChoice)} ...${bind("labels_id")} />
          <//>
        `}
        ${kind !== "score" && html`<${Folded} title="Settings"><${Loaded} state=${fields}>${settings}<//><//>`}
        ${doubted && html`<div role="alert"><${Warnings} of=${doubted.warnings} /></div>`}
      <//>
    <//>
  `;
}

/** The named models, whose predictions are recorded, and then the jobs that fitted one. */
async function applicable() {
  const [jobs, { items: names }] = await Promise.all([finishedJobs(), get("models", { limit: 1000 })]);
  const served = ({ name, model_id: id }) => ({
    ...jobs.find((job) => job.id === id),
    model: name,
    choice: [`name ${name}`, `${name}, as it is served and recorded`],
  });
  const fitted = jobs.filter((job) => "model" in job.artifacts).map((job) => ({ ...job, choice: jobChoice(job) }));
  return [...names.map(served), ...fitted];
}

function uploadScores(graph, { scores, scores_kind: kind, positive_class: positive }) {
  const form = [["scores", scores], ["kind", kind], ...(positive === undefined ? [] : [["positive_class", positive]])];
  return upload(path`graphs/${graph.id}/scores`, form);
}

const ScoreFields = ({ classes, bind }) => html`
  <div class="fields">
    <${Field} label="Scores" hint="A table of id and your model's output.">
      <${FileInput} required onValue=${bind("scores").onValue} />
    <//>
    <${Field} label="The scores are"><${Select} required choices=${SCORE_KINDS} ...${bind("scores_kind")} /><//>
    <${Field} label="The table has">
      <${Select}
        choices=${[[undefined, "A column for each class"], ...classes.map((name) => [name, `One column, for ${name}`])]}
        ...${bind("positive_class")}
      />
    <//>
  </div>
`;

function ModelField({ models, bind }) {
  function draw(jobs) {
    const choices = [[undefined, jobs.length > 0 ? "Choose…" : "There is none yet"], ...jobs.map((job) => job.choice)];
    return html`
      <div class="halves">
        <${Field} label="Finished job"><${Select} required choices=${choices} ...${bind("job_id")} /><//>
        <${Field} label="Predict as of" hint="In UTC. If blank, just after the newest event.">
          <${Input} type="datetime-local" ...${bind("as_of")} />
        <//>
      </div>
    `;
  }
  return html`<${Loaded} state=${models}>${draw}<//>`;
}
