// Answering one audit. No prediction and no finding is shown meanwhile, since they would sway the answers.

import { path, post, withQuery } from "../../lib/api.js";
import { counted, number } from "../../lib/format.js";
import { useFocus } from "../../lib/hooks.js";
import { html } from "../../lib/html.js";
import { Action } from "../../widgets/actions.js";
import { Loaded } from "../../widgets/feedback.js";
import { Card, Folded } from "../../widgets/layout.js";
import { claimFor } from "../accept/claim.js";
import { fileName } from "../job/names.js";
import { runAgain } from "../job/rerun.js";
import { useAnswers } from "../labelling/answers.js";
import { Labeller, Progress } from "../labelling/labeller.js";
import { SheetCard } from "../labelling/sheet.js";
import { Findings } from "./findings.js";

export function AuditView({ job, report, id }) {
  const url = path`jobs/${job.id}/audits/${id}`;
  const answers = useAnswers({
    from: url,
    to: `${url}/labels`,
    draft: id,
    classes: report.classes.map(({ name }) => name),
  });
  function draw(audit) {
    const isComplete = audit.nodes.every((node) => answers.get(node));
    const labeller = html`<${Labeller} job=${job} nodes=${audit.nodes} classes=${audit.classes} answers=${answers} />`;
    return html`
      ${isComplete && html`<${Complete} job=${job} report=${report} audit=${audit} answers=${answers} />`}
      <${Card} title=${audit.description}>
        <small>
          ${audit.proves} Predictions are hidden here, so that they cannot sway you. A node left
          unanswered counts against the proof.
        </small>
        ${isComplete ? html`<${Folded} title="Look over the answers">${labeller}<//>` : labeller}
        <${Progress} nodes=${audit.nodes} answers=${answers} />
      <//>
      <${SheetCard} url="${url}/sheet" name=${fileName(job, "audit")} classes=${audit.classes} answers=${answers} />
    `;
  }
  return html`<${Loaded} state=${answers}>${draw}<//>`;
}

function Complete({ job, report, audit, answers }) {
  const claim = withQuery(path`#/jobs/${job.id}/accept`, { ...claimFor(audit), audit: audit.id });
  const [title, isSaved] = [useFocus(), answers.unsent.size === 0];
  const nextSize = audit.stages[audit.stage];
  const isSample = !audit.purpose && (report.random_sample !== null || report.sample_audit_id === audit.id);
  async function extend() {
    await post(path`jobs/${job.id}/audits/${audit.id}/extend`, { stage: audit.stage + 1 });
    await answers.refresh();
  }
  return html`
    <${Card}>
      <h2 tabindex="-1" ref=${title}>The audit is answered</h2>
      ${audit.class_name === null && isSaved && html`<${Findings} job=${job} audit=${audit} />`}
      <div class="row" inert=${!isSaved} aria-busy=${!isSaved}>
        <a class="button ${isSample ? "" : "primary"}" href=${claim}>See what this proves</a>
        ${nextSize && html`<${Action} work=${extend}>Extend to ${number(nextSize)} nodes<//>`}
        <${Action} class=${isSample ? "primary" : null} work=${() => runAgain(job, { audit_id: audit.id })}>
          Run again with ${counted(audit.nodes.length, "answer")}
        <//>
      </div>
      <small>
        The new job also learns from the review's answers, if there are any. It needs an audit of its own for a proof.
      </small>
    <//>
  `;
}
