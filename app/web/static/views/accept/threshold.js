// One threshold as the server judges it, its accepted nodes, and the audit that would prove it.

import { path, withQuery } from "../../lib/api.js";
import { counted, level, number, percent } from "../../lib/format.js";
import { html } from "../../lib/html.js";
import { Action, Download } from "../../widgets/actions.js";
import { Notice } from "../../widgets/feedback.js";
import { Tile, Tiles } from "../../widgets/layout.js";
import { Verdict } from "../../widgets/verdicts.js";
import { drawAudit } from "../audit/draw.js";
import { purposeOf } from "./claim.js";

const proven = (bound) => (bound === null ? "the job's own estimate" : `at least ${percent(bound)} is proven`);

export function Threshold({ job, found, parameters }) {
  const file = (format, style, text) => html`
    <${Download}
      class=${style}
      url=${withQuery(path`jobs/${job.id}/accepted`, { ...parameters, format })}
      name="accepted.${format}"
    >
      ${text}
    <//>
  `;
  return html`
    <div class="stack" aria-live="polite">
      <${Verdict} of=${{ ...found, text: found.reason }} />
      <${Tiles}>
        <${Tile} name="Accepted" value=${number(found.accepted)}>${percent(found.coverage)} of the nodes<//>
        <${Tile} name="Expected precision" value=${percent(found.expected_precision)}>
          ${proven(found.precision_lower_bound)}
        <//>
        ${found.class_name !== null && html`
          <${Tile} name="Expected recall" value=${percent(found.expected_recall)}>
            ${proven(found.recall_lower_bound)}
          <//>
        `}
      <//>
      ${found.attempts > 1 && html`
        <${Notice}>
          ${found.attempts} audits have tried this claim. The chance that any of them proves it wrongly is at
          most ${level(found.total_delta)}.
        <//>
      `}
      ${found.accepted > 0 && html`
        <p>Accept a node with ${found.rule}.<small>The exact threshold is ${found.threshold}.</small></p>
        <div class="row">
          ${file("csv", found.certified ? "primary" : null, `Download the ${counted(found.accepted, "accepted node")}`)}
          ${file("parquet", "link", "as Parquet")}
        </div>
      `}
      <${NextAudit} job=${job} found=${found} />
    </div>
  `;
}

function NextAudit({ job, found }) {
  const { next_audit: plan, can_extend: canExtend } = found;
  const draw = () => drawAudit(job, { ...plan, purpose: purposeOf(found) });
  return html`
    ${canExtend && html`<a href=${path`#/jobs/${job.id}/audit/${found.audit_id}`}>Extend the audit</a>`}
    ${plan && html`
      <div class="row">
        <${Action} class=${canExtend ? null : "primary"} work=${draw}>
          Draw an audit of ${counted(plan.size + plan.size_below, "node")}
        <//>
      </div>
    `}
  `;
}
