// Two jobs side by side.

import { get, path } from "../api.js";
import { h } from "../dom.js";
import { decimal, jobTitle, number, percent, shortId, span, when } from "../format.js";
import { card, field, go, notice, plot, select, table } from "../widgets.js";
import { graphNames } from "./jobs.js";
import { SCORED_ON } from "./report.js";

const ranged = (value, interval) => [percent(value), interval && h("small", span(interval))];
const FIGURES = [
  ["Accuracy, known classes", ({ metrics }) => ranged(metrics?.accuracy, metrics?.accuracy_interval)],
  ["Calibration error (ECE)", ({ metrics }) => ranged(metrics?.ece, metrics?.ece_interval)],
  ["ECE from chance alone", ({ metrics }) => percent(metrics?.ece_floor)],
  ["Log loss", ({ metrics }) => decimal(metrics?.nll)],
  [
    "Scored on",
    ({ metrics, evaluated_on: on }) => (metrics ? [number(metrics.n), h("small", `${SCORED_ON[on]} nodes`)] : "–"),
  ],
  [
    "Looks unknown",
    ({ open_world: open }) => (open.estimated ? ranged(open.unknown_share, open.unknown_share_interval) : "–"),
  ],
  [
    "Accepted at 95% precision",
    ({ acceptance: { target } }) => [percent(target.coverage), h("small", target.certified ? "proven" : "estimated")],
  ],
  ["Edges lowered", ({ reweighting }) => percent(reweighting?.lowered_share)],
];

const flat = (config, prefix = "") =>
  Object.entries(config).flatMap(([name, value]) =>
    value?.constructor === Object ? flat(value, `${name}.`) : [[prefix + name, String(value ?? "")]],
  );

export async function compareTab(job, report, otherId) {
  const finished = (await get("jobs", { state: "succeeded" })).items.filter(({ id }) => id !== job.id);
  const id = otherId || (finished.find((each) => each.graph_id === job.graph_id) ?? finished[0])?.id;
  if (!id) {
    const start = h("a", { href: path`#/graphs/${job.graph_id}` }, "Start one with other settings");
    return card("Compare two jobs", h("p", "No other job has finished yet. ", start, "."));
  }
  const [other, otherReport] = await Promise.all([get(path`jobs/${id}`), get(path`jobs/${id}/report`)]);
  const names = await graphNames([...finished, other]);
  const choices = new Map(
    [...finished, other].map((each) => [
      each.id,
      `${jobTitle(each)} · ${names.get(each.graph_id)} · ${when(each.created_at)} · ${shortId(each.id)}`,
    ]),
  );
  const onchange = (event) => go(path`#/jobs/${job.id}/compare/${event.target.value}`);
  const titles = [`This job, ${shortId(job.id)}`, h("a", { href: path`#/jobs/${id}` }, `The other, ${shortId(id)}`)];
  const sameNodes =
    job.graph_id === other.graph_id &&
    job.labels_id === other.labels_id &&
    report.evaluated_on === otherReport.evaluated_on &&
    report.metrics?.n === otherReport.metrics?.n;

  const configs = [job, other].map(({ config }) => new Map(flat(config)));
  const shared = [...configs[0].keys()].filter((name) => configs[1].has(name));
  const differing = shared.filter((name) => configs[0].get(name) !== configs[1].get(name));
  const sideBySide = (label, rows, cell, headings) =>
    table(
      label,
      [[label, ([name]) => name], ...headings.map((title, k) => [title, (row) => cell(row, k), "number"])],
      rows,
    );
  return [
    card(
      "Compare two jobs",
      field("Compare with", select({ onchange, "data-key": "other" }, [...choices], id)),
      !sameNodes &&
        notice(
          "warn",
          "These jobs were scored on different nodes or labels, so their figures do not compare directly.",
        ),
      sideBySide("Figure", FIGURES, ([, figure], k) => figure([report, otherReport][k]), titles),
      h("small", "Ranges are 95% intervals. Where they overlap widely, the difference may be chance."),
    ),
    differing.length > 0 &&
      card(
        "Settings that differ",
        sideBySide(
          "Setting",
          differing.map((name) => [name]),
          ([name], k) => configs[k].get(name) || "–",
          ["This job", "The other"],
        ),
      ),
    [
      [job, report, "This job"],
      [other, otherReport, "The other job"],
    ].map(
      ([each, { metrics }, title]) =>
        metrics && card(title, plot(each, "reliability", `${title}: accuracy against confidence`)),
    ),
  ];
}
