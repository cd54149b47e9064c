// One threshold as the server judges it, its accepted nodes, and the audit that would prove it.

import { get, path, withQuery } from "../../lib/api.js";
import { download } from "../../lib/files.js";
import { counted, level, number, percent } from "../../lib/format.js";
import { html } from "../../lib/html.js";
import { useGet } from "../../lib/loading.js";
import { Action } from "../../widgets/actions.js";
import { Notice } from "../../widgets/feedback.js";
import { Tile, Tiles } from "../../widgets/layout.js";
import { Verdict } from "../../widgets/verdicts.js";
import { drawAudit } from "../audit/draw.js";
import { fileName } from "../job/names.js";
import { purposeOf } from "./claim.js";

const CHANGED = "New answers have changed this threshold. Look at it again, and then download.";

/** What an audit measured leads. The job's own estimate stands only where there is nothing better. */
function Figure({ found, name }) {
  const [measured, bound] = [found[`measured_${name}`], found[`${name}_lower_bound`]];
  const proven = bound !== null && `at least ${percent(bound)} is proven`;
  if (measured !== null) {
    return html`<${Tile} name="Measured ${name}" value=${percent(measured)}>${proven || "by the audit"}<//>`;
  }
  const expected = percent(found[`expected_${name}`]);
  return html`<${Tile} name="Expected ${name}" value=${expected}>${proven || "the job's own estimate"}<//>`;
}

export function Threshold({ job, found, parameters, onOutdated }) {
  const audits = useGet(path`jobs/${job.id}/audits`, { limit: 1000 }).data?.items ?? [];
  const isForThis = ({ id, purpose }) => id === found.audit_id || (purpose?.class_name ?? null) === found.class_name;
  const begun = !found.certified && audits.find((audit) => audit.n_answered < audit.size && isForThis(audit));
  const isHalfway = begun && begun.id === found.audit_id;
  const allow = ["doubtful", "contradicted"].includes(found.basis) ? found.basis : null;

  async function save(format) {
    const claim = { ...parameters, audit_id: found.audit_id };
    const now = await get(path`jobs/${job.id}/threshold`, claim);
    if (now.threshold !== found.threshold || now.basis !== found.basis) {
      onOutdated();
      throw new Error(CHANGED);
    }
    const url =
      found.class_name === null
        ? withQuery(path`jobs/${job.id}/accepted`, { ...claim, allow, format })
        : withQuery(path`jobs/${job.id}/worklist`, { class: found.class_name, min_score: found.threshold, format });
    await download(url, fileName(job, `accepted.${format}`));
  }

  const ask = allow && `This estimate is ${allow}, so more of these nodes may be wrong. Download them all the same?`;
  const file = (format, style, text) =>
    html`<${Action} class=${style} ask=${ask} work=${() => save(format)}>${text}<//>`;
  return html`
    <div class="stack" aria-live="polite">
      ${isHalfway
        ? html`<${Notice}><strong class="headline">Not proven yet</strong>The audit is not finished.<//>`
        : html`<${Verdict} of=${{ ...found, text: found.reason }} />`}
      <${Tiles}>
        <${Tile} name="Accepted" value=${number(found.accepted)}>${percent(found.coverage)} of the nodes<//>
        <${Figure} found=${found} name="precision" />
        ${found.class_name !== null && html`<${Figure} found=${found} name="recall" />`}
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
      ${begun ? html`<${GoOn} job=${job} audit=${begun} />` : html`<${NextAudit} job=${job} found=${found} />`}
    </div>
  `;
}

const GoOn = ({ job, audit }) => html`
  <div class="row">
    <a class="button primary" href=${path`#/jobs/${job.id}/audit/${audit.id}`}>Go on with the audit</a>
    <span class="muted">${number(audit.n_answered)} of ${number(audit.size)} answered</span>
  </div>
`;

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
