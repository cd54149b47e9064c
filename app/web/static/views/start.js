// Starting a job. A field left blank is not sent, so the server's preset decides.

import { get, path, post, upload } from "../api.js";
import { fill, h } from "../dom.js";
import { jobTitle, shortId, when } from "../format.js";
import { alertBox, card, field, go, select } from "../widgets.js";
import { graphNames } from "./jobs.js";

const BLANK = ["", "Default"];
const CHOICES = {
  preset: [BLANK, "paper", "reference"],
  backbone: [BLANK, "gcn", "sage", "gat", "st-gcn", "hyperu", "gkde", "oodgat", "linear", "gcn+linear"],
  reweighter: [BLANK, "gerdq", "none", "uniform", "random"],
  calibrator: [BLANK, "auto", "none", "temperature", "vector", "ets", "cagcn", "cagcn-st", "gats", "gets", "wats"],
  open_world: [BLANK, ["true", "Yes"], ["false", "No"]],
};
const KINDS = [
  ["", "Choose…"],
  ["logits", "Logits"],
  ["log_probs", "Log probabilities"],
  ["probs", "Probabilities"],
];

const choice = (name, label, hint) => field(label, select({ name }, CHOICES[name]), hint);
const whole = (name, label, min) => field(label, h("input", { name, type: "number", min, placeholder: "Default" }));

function moreSettings(graph, ...own) {
  const box = (name) => h("label.check", h("input", { type: "checkbox", name: "unknown_classes", value: name }), name);
  const unknown = h(
    "div.field",
    { role: "group", "aria-label": "Labels that mean unknown" },
    h("small", "Labels that mean “none of the known classes”, if you have any:"),
    h("div.row", graph.classes.map(box)),
  );
  return h(
    "details",
    h("summary", "Settings"),
    h(
      "div.stack",
      h(
        "div.fields",
        own,
        choice("calibrator", "Calibrator"),
        choice("open_world", "Look for unknown nodes"),
        whole("seed", "Seed", 0),
      ),
      graph.classes.length > 0 && unknown,
    ),
  );
}

function settingsOf(form) {
  const request = {};
  for (const [name, value] of form) {
    if (value === "" || name === "scores" || name === "kind") continue;
    if (name === "unknown_classes") (request[name] ??= []).push(value);
    else if (name === "episodes") request.gerdq = { episodes: Number(value) };
    else request[name] = name === "seed" ? Number(value) : name === "open_world" ? value === "true" : value;
  }
  return request;
}

function forms(graph, models, names) {
  const model = (job) => [
    job.id,
    `${names.get(job.graph_id)} · ${jobTitle(job)} · ${when(job.created_at)} · ${shortId(job.id)}`,
  ];
  return {
    gerdq: [
      "Train and reweight",
      h(
        "p.muted",
        "Trains a model on your labels, lowers the edges that mislead it, and calibrates. The defaults suit most graphs.",
      ),
      moreSettings(
        graph,
        choice("preset", "Preset"),
        choice("backbone", "Backbone"),
        choice("reweighter", "Reweighter"),
        whole("episodes", "Episodes", 1),
      ),
    ],
    calibrate: [
      "Calibrate my model",
      h(
        "p.muted",
        "Keeps your model. Mark the nodes that it trained on with the split “train”, and the other labelled ones “val”.",
      ),
      h(
        "div.halves",
        field(
          "Scores",
          h("input", { type: "file", name: "scores", required: true }),
          "A table of id and one column for each class.",
        ),
        field("The scores are", select({ name: "kind", required: true }, KINDS)),
      ),
      moreSettings(graph),
    ],
    score: [
      "Apply an earlier job",
      h("p.muted", "Applies a finished job's model to this graph without training, and reports what has drifted."),
      field(
        "Finished job",
        select({ name: "job_id", required: true }, models.length ? models.map(model) : [["", "There is none yet"]]),
      ),
    ],
  };
}

export async function startCard(graph) {
  const models = (await get("jobs", { state: "succeeded" })).items.filter((job) => "model" in job.artifacts);
  const kinds = forms(graph, models, await graphNames(models));
  const [switcher, body, alert] = [
    h("div.row", { role: "group", "aria-label": "Kind of job" }),
    h("div.stack"),
    alertBox(),
  ];
  let kind;
  function choose(chosen) {
    kind = chosen;
    fill(
      switcher,
      Object.entries(kinds).map(([name, [title]]) =>
        h(
          "button",
          { type: "button", "data-key": name, "aria-pressed": String(name === kind), onclick: () => choose(name) },
          title,
        ),
      ),
    );
    fill(body, kinds[kind].slice(1));
    fill(alert);
  }
  const onsubmit = alert.run(async ({ target }) => {
    const form = new FormData(target);
    const request = { graph_id: graph.id, ...settingsOf(form) };
    if (kind === "calibrate") {
      const fields = ["scores", "kind"].map((name) => [name, form.get(name)]);
      request.scores_id = (await upload(path`graphs/${graph.id}/scores`, fields)).id;
    }
    go(path`#/jobs/${(await post(path`jobs/${kind}`, request)).id}`);
  });
  choose(graph.labelled || !models.length ? "gerdq" : "score");
  return card(
    "Start a job",
    h("form.stack", { onsubmit }, switcher, body, h("div", h("button.primary", "Start job")), alert),
  );
}
