// The report: the answers first, and then the evidence.

import { get, path } from "../api.js";
import { h } from "../dom.js";
import { counted, decimal, level, number, percent, span } from "../format.js";
import { badge, card, list, nodeLink, notice, plot, table, tiles, warnings } from "../widgets.js";

const CONTROLS = {
  raw: "Raw model",
  temperature: "Temperature only",
  uniform: "One weight for all edges",
  shuffled: "The learned weights, shuffled",
  gerdq: "The learned weights",
};
const PLOTS = {
  reliability: "Accuracy against confidence on known classes, before and after",
  "all-nodes": "Accuracy against confidence over known and unknown nodes",
  unknown: "The distribution of the chance that a node is unknown",
  multipliers: "The distribution of the edges' multipliers",
  entropy: "The entropy of the predictions, before and after",
  training: "Loss, reward and the share of lowered edges in each episode",
};
// A smaller gain in log loss is of no use, even when it is certain.
const LEAST_GAIN = 0.005;

export const SCORED_ON = { test: "test", "cross-validation": "cross-validated", validation: "validation" };

export async function reportTab(job, report) {
  const available = await get(path`jobs/${job.id}/plots`);
  const figure = (name) => available.includes(name) && plot(job, name, PLOTS[name]);
  const {
    metrics,
    open_world: open,
    acceptance: { target },
  } = report;
  return [
    tiles(
      open.estimated && ["Looks unknown", percent(open.unknown_share), span(open.unknown_share_interval)],
      [
        `Accepted at ${level(target.precision)} precision`,
        percent(target.coverage),
        h(
          "a",
          { href: path`#/jobs/${job.id}/accept` },
          target.certified ? "proven by an audit" : "estimated, not proven",
        ),
      ],
      metrics && ["Accuracy, known classes", percent(metrics.accuracy), span(metrics.accuracy_interval)],
      metrics && ["Calibration error", percent(metrics.ece), `chance alone gives ${percent(metrics.ece_floor)}`],
    ),
    card("In short", list(report.summary), warnings(report.warnings)),
    report.drift && driftCard(report.drift),
    metrics && calibrationCard(report, figure),
    (open.estimated || available.includes("all-nodes")) && unknownCard(job, open, figure),
    report.reweighting && edgeCard(job, report.reweighting, figure),
    card(
      "Classes",
      table(
        "Classes",
        [
          ["Class", (row) => row.name],
          ["Labels used", (row) => number(row.labelled), "number"],
          ["Nodes predicted", (row) => number(row.predicted), "number"],
          [
            "Accuracy",
            (row) => [percent(row.accuracy), row.scored > 0 && h("small", `of ${number(row.scored)}`)],
            "number",
          ],
        ],
        report.classes,
      ),
    ),
  ];
}

/** The server draws a plot when it is asked for, so a folded one waits to be opened. */
function folded(title, draw) {
  const details = h("details", h("summary", title));
  details.addEventListener("toggle", () => details.append(draw() || "There is nothing to show."), { once: true });
  return details;
}

function calibrationCard({ metrics, comparison, gains, evaluated_on: scoredOn }, figure) {
  function verdict(gain) {
    if (!gain) return null;
    const [low, high] = Math.abs(gain.nll) < LEAST_GAIN ? [0, 0] : gain.nll_interval;
    if (low <= 0 && high >= 0) return h("span.muted", "no clear difference");
    const ours = "gerdq" in comparison ? "learned weights are" : "this job is";
    return low > 0 ? badge("good", `${ours} better`) : badge("bad", `${ours} worse`);
  }
  const rows = [
    ...Object.entries(comparison).map(([name, row]) => ({ ...row, title: CONTROLS[name] ?? name, gain: gains[name] })),
    { ...metrics, title: h("strong", "This job") },
  ];
  return card(
    "Is the confidence right?",
    h(
      "p.muted",
      `Scored on ${counted(metrics.n, `${SCORED_ON[scoredOn]} node`)} of known classes. `,
      "The calibration error (ECE) is the mean gap between confidence and accuracy. Ranges are 95% intervals.",
    ),
    figure("reliability"),
    table(
      "Controls",
      [
        ["Predictions", (row) => row.title],
        ["Accuracy", (row) => percent(row.accuracy), "number"],
        ["ECE", (row) => [percent(row.ece), h("small.optional", span(row.ece_interval))], "number"],
        ["Log loss", (row) => decimal(row.nll), "number"],
        ["Verdict on log loss", (row) => verdict(row.gain), "number"],
      ],
      rows,
    ),
    folded("Entropy of the predictions", () => figure("entropy")),
  );
}

function unknownCard(job, { clusters }, figure) {
  return card(
    "Unknown nodes",
    h(
      "p.muted",
      "Unknown nodes that look just like known ones cannot be found, so the estimated share may be too low.",
    ),
    figure("unknown"),
    clusters.length > 0 && [
      h("h3", "Groups that may be new classes"),
      table(
        "Groups",
        [
          ["Nodes", (group) => number(group.size)],
          ["Most like", (group) => group.nearest_class],
          clusters.some(({ features }) => features.length) && [
            "Typical features",
            (group) => group.features.join(", "),
            "optional",
          ],
          [
            "Examples",
            (group) =>
              h(
                "div.row",
                group.examples.map((id) => nodeLink(job, id)),
              ),
          ],
        ],
        clusters,
      ),
    ],
    figure("all-nodes"),
  );
}

function edgeCard(job, { verdict, lowered_share: lowered, most_lowered: edges, episodes }, figure) {
  return card(
    "Edge weights",
    h("p", verdict),
    lowered > 0 && figure("multipliers"),
    edges.length > 0 &&
      h(
        "details",
        h("summary", "The most lowered edges"),
        table(
          "Lowered edges",
          [
            ["Node", (edge) => [nodeLink(job, edge.source), h("small", edge.source_class)]],
            ["Neighbour", (edge) => [nodeLink(job, edge.target), h("small", edge.target_class)]],
            ["Multiplier", (edge) => decimal(edge.multiplier), "number"],
          ],
          edges,
        ),
      ),
    episodes.length > 0 && folded("Training, episode by episode", () => figure("training")),
  );
}

function driftCard(drift) {
  const mix = Object.entries(drift.class_mix_before).map(([name, share]) => [
    `Share of ${name}`,
    share,
    drift.class_mix_after[name],
  ]);
  return card(
    "What has changed since training",
    drift.retrain && notice("warn", drift.verdict),
    tiles(
      ["New nodes", number(drift.new_nodes)],
      ["Removed nodes", number(drift.removed_nodes)],
      ["Changed predictions", number(drift.changed_predictions)],
    ),
    table(
      "Drift",
      [
        ["Figure", (row) => row[0]],
        ["Then", (row) => percent(row[1]), "number"],
        ["Now", (row) => percent(row[2]), "number"],
      ],
      [
        ["Looks unknown", drift.unknown_share_before, drift.unknown_share_after],
        ["Mean confidence", drift.mean_confidence_before, drift.mean_confidence_after],
        ...mix,
      ],
    ),
  );
}
