// The report: the answers first, and then the evidence.

import { path } from "../../lib/api.js";
import { counted } from "../../lib/format.js";
import { html } from "../../lib/html.js";
import { useGet } from "../../lib/loading.js";
import { Action } from "../../widgets/actions.js";
import { Loaded, Warnings } from "../../widgets/feedback.js";
import { Card, Tile, Tiles } from "../../widgets/layout.js";
import { Plot } from "../../widgets/plot.js";
import { Verdicts } from "../../widgets/verdicts.js";
import { AuditChoice } from "../audit/choice.js";
import { drawAudit } from "../audit/draw.js";
import { runAgain } from "../job/rerun.js";
import { BacktestCard } from "./backtest.js";
import { CalibrationCard } from "./calibration.js";
import { CandidatesCard } from "./candidates.js";
import { ClassesCard } from "./classes.js";
import { DriftCard } from "./drift.js";
import { EdgesCard } from "./edges.js";
import { Headline } from "./headline.js";
import { SegmentsCard } from "./segments.js";
import { UnknownCard } from "./unknown.js";

const tile = ({ title, value, detail, tone }) => html`<${Tile} name=${title} value=${value} tone=${tone}>${detail}<//>`;

export function ReportTab({ job, report, query }) {
  const plots = useGet(path`jobs/${job.id}/plots`, { audit_id: query.audit });
  function evidence(available) {
    const figure = (name, description) =>
      available.includes(name) &&
      html`<${Plot} job=${job} audit=${query.audit} name=${name} description=${description} />`;
    const cards = [DriftCard, BacktestCard, CalibrationCard, SegmentsCard, ClassesCard, UnknownCard];
    cards.push(CandidatesCard, EdgesCard);
    return cards.map((Evidence) => html`<${Evidence} ...${{ job, report, figure, audit: query.audit }} />`);
  }
  return html`
    <${Headline} job=${job} report=${report} />
    <${Tiles}>${report.tiles.map(tile)}<//>
    <small>
      Precision is the share of accepted nodes that are right. ECE is the mean gap between confidence and accuracy.
    </small>
    <${RandomSample} job=${job} report=${report} />
    <${Card} title="In short">
      <${AuditChoice} job=${job} query=${query} only=${(audit) => audit.class_name === null} />
      <${Verdicts} report=${report} />
      <${Warnings} of=${report.warnings} />
    <//>
    <${Loaded} state=${plots}>${evidence}<//>
  `;
}

function RandomSample({ job, report: { random_sample: plan, sample_audit_id: answered } }) {
  if (!plan && !answered) return null;
  const [text, work] = answered
    ? ["Run again with the sample", () => runAgain(job, { audit_id: answered })]
    : [`Draw a random sample of ${counted(plan.size, "node")}`, () => drawAudit(job, plan)];
  return html`
    <${Card} title="A random sample can mend this job">
      <p>${answered ? "An audit's answers are one." : "Label some nodes drawn at random, and run the job again."}</p>
      <div class="row"><${Action} class="primary" work=${work}>${text}<//></div>
    <//>
  `;
}
