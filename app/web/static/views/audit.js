// Drawing an audit and answering it. No prediction is shown meanwhile, since it would sway the answers.

import { get, path, post, upload } from "../api.js";
import { fill, h } from "../dom.js";
import { download, labelFile } from "../files.js";
import { counted, number, percent, span, when } from "../format.js";
import { Draft, labelChoices } from "../labelling.js";
import { alertBox, badge, button, card, field, go, paged, table, tiles, warnings } from "../widgets.js";

export async function drawAudit(job, request) {
  const audit = await post(path`jobs/${job.id}/audits`, request);
  go(path`#/jobs/${job.id}/audit/${audit.id}`);
}

export async function auditTab(job, report, id) {
  if (id) return answering(job, report, await get(path`jobs/${job.id}/audits/${id}`));
  const plan = report.acceptance.target.next_audit ?? { size: 200, min_confidence: 0 };
  const size = h("input", { type: "number", min: 1, max: 100_000, required: true, value: plan.size });
  const least = h("input", { type: "number", min: 0, max: 1, step: "any", required: true, value: plan.min_confidence });
  const alert = alertBox();
  const onsubmit = alert.run(() => drawAudit(job, { size: size.valueAsNumber, min_confidence: least.valueAsNumber }));
  const earlier = (audits) =>
    audits.length > 0 &&
    card(
      "Audits of this job",
      table(
        "Audits",
        [
          ["Drawn", (audit) => h("a", { href: path`#/jobs/${job.id}/audit/${audit.id}` }, when(audit.created_at))],
          ["Nodes", (audit) => number(audit.size), "number"],
          ["Least confidence", (audit) => audit.min_confidence, "number", "optional"],
          ["State", (audit) => (audit.answered ? badge("good", "answered") : badge("warn", "open")), "number"],
        ],
        audits,
      ),
    );
  return [
    report.audit && card("What the newest audit found", findings(job, report.audit)),
    card(
      "Turn the estimate into a proof",
      h(
        "p.muted",
        "An audit is a random sample of nodes that you label yourself. It can prove the precision of a threshold.",
      ),
      h(
        "form.stack",
        { onsubmit },
        h(
          "div.fields",
          field("Nodes to label", size),
          field("Least confidence", least, "The audit speaks only for nodes above it."),
        ),
        h("div", h("button.primary", "Draw audit")),
        alert,
      ),
    ),
    await paged(path`jobs/${job.id}/audits`, {}, earlier),
  ];
}

function findings(job, { n, missing, metrics }) {
  return [
    tiles(
      ["Predictions that were right", percent(metrics.accuracy), span(metrics.accuracy_interval)],
      ["The job expected", percent(metrics.confidence)],
      ["Unknown nodes", number(metrics.unknown), `of ${number(n)}`],
      missing > 0 && ["Not answered", number(missing), "each counts as an error"],
    ),
    h("p", h("a", { href: path`#/jobs/${job.id}/accept` }, "See what this proves")),
  ];
}

function answering(job, report, audit) {
  const draft = new Draft(audit.id, Object.entries(audit.answers ?? {}));
  const [view, alert, url] = [h("div.stack"), alertBox(), path`jobs/${job.id}/audits/${audit.id}`];
  const sheet = h("input", { type: "file", required: true });

  async function send(file) {
    const outcome = await upload(`${url}/labels`, [["labels", file]]);
    draft.discard();
    const done = card("The audit is answered", warnings(outcome.warnings), findings(job, outcome));
    fill(view, done).querySelector("a").focus();
  }

  const sendDraft = alert.run(async () => {
    const missing = audit.nodes.length - draft.size;
    if (!missing || confirm(`${counted(missing, "node")} without an answer will count as wrong. Send anyway?`)) {
      await send(labelFile(draft));
    }
  });
  return fill(
    view,
    questions(audit.nodes, labelChoices(report), draft, sendDraft),
    alert,
    card(
      "Or answer in a spreadsheet",
      h(
        "div",
        button(
          "Download the sheet",
          alert.run(() => download(`${url}/sheet`, "audit.csv")),
        ),
      ),
      h(
        "form.row.bottom",
        { onsubmit: alert.run(() => send(sheet.files[0])) },
        field("The filled-in sheet", sheet),
        h("button", "Send sheet"),
      ),
    ),
  );
}

/** One node at a time. Keys 1 to 9 choose a class, 0 chooses none, and the arrows move. */
function questions(nodes, choices, draft, send) {
  const keys = choices.map((_, k) => (k === choices.length - 1 ? "0" : k < 9 ? String(k + 1) : null));
  const [question, controls] = [h("div", { "aria-live": "polite" }), h("div.stack")];
  const box = h(
    "section.card",
    { tabindex: -1, "data-focus": true, onkeydown },
    h("h2", "What is this node?"),
    question,
    controls,
  );
  let at = Math.max(
    0,
    nodes.findIndex((id) => !draft.has(id)),
  );

  function moveTo(position) {
    at = Math.min(Math.max(position, 0), nodes.length - 1);
    const option = ([label, wording], k) =>
      h(
        "button",
        {
          "data-key": `choice-${k}`,
          "aria-pressed": String(draft.get(nodes[at]) === label),
          "aria-keyshortcuts": keys[k],
          onclick: () => give(k),
        },
        keys[k] && h("kbd", { "aria-hidden": "true" }, keys[k]),
        wording,
      );
    const step = (text, by) => h("button", { "data-key": text, onclick: () => moveTo(at + by) }, text);
    fill(question, h("small", `Node ${number(at + 1)} of ${number(nodes.length)}`), h("p.big", nodes[at]));
    fill(
      controls,
      h("div.choices", choices.map(option)),
      h("progress", { max: nodes.length, value: draft.size, "aria-label": "Answered" }),
      h(
        "div.row.apart",
        h("div.row", step("Back", -1), step("Next", 1), h("span.muted", `${number(draft.size)} answered`)),
        h(
          draft.size === nodes.length ? "button.primary" : "button",
          { "data-key": "send", disabled: !draft.size, onclick: send },
          "Send answers",
        ),
      ),
      h(
        "small",
        "Look the node up in your own records: the prediction is hidden, so that it cannot sway you. ",
        "Your answers stay in this browser until you send them.",
      ),
    );
  }

  function give(k) {
    draft.give(nodes[at], choices[k][0]);
    const later = nodes.findIndex((id, position) => position > at && !draft.has(id));
    const open = later >= 0 ? later : nodes.findIndex((id) => !draft.has(id));
    moveTo(open >= 0 ? open : at);
    if (open < 0) controls.querySelector("[data-key=send]").focus();
  }

  function onkeydown(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (keys.includes(event.key) && !event.repeat) give(keys.indexOf(event.key));
    else if (event.key === "ArrowLeft" || event.key === "ArrowRight") moveTo(at + (event.key === "ArrowLeft" ? -1 : 1));
  }

  moveTo(at);
  return box;
}
