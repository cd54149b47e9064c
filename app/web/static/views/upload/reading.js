// How the server reads some files: a dry run, its questions, and the means to correct it.

import { upload, withQuery } from "../../lib/api.js";
import { html, useEffect, useMemo, useState } from "../../lib/html.js";
import { useLoad } from "../../lib/loading.js";
import { Notice, told, Warnings } from "../../widgets/feedback.js";
import { Columns } from "./columns.js";
import { OptionFields } from "./fields.js";
import { NOTHING_SAID, optionsOf, scopeOf } from "./options.js";

// A check sends the files, so above this size it waits to be asked for.
const CHECKED_AT_ONCE = 100e6;
const SETTLE_MS = 250;

/** The columns to offer menus for. A refusal lists only the tables that were reached, and none of their roles. */
function afterRefusal(earlier, listed) {
  const same = (column) => earlier.find((each) => scopeOf(each) === scopeOf(column) && each.name === column.name);
  const unreached = earlier.filter((each) => !listed.some((column) => scopeOf(column) === scopeOf(each)));
  return [...listed.map((column) => same(column) ?? column), ...unreached];
}

/**
 * Check the form's `files`, which are [part, file] pairs, with its other `fields` and first `general` options.
 * `form` is what to send in the end. What the user has said is kept while the files change, so that a
 * corrected file need not be explained again.
 */
export function useReading(url, files, { fields = [], general = {} } = {}) {
  const [atFirst] = useState({ ...NOTHING_SAID, general });
  const [said, say] = useState(atFirst);
  const [askedFor, askFor] = useState();
  const options = optionsOf(said, files);
  const texts = [...fields, ["options", JSON.stringify(options)]];
  const form = useMemo(() => [...files, ...texts], [files, JSON.stringify(texts)]);
  const isWaiting = files.reduce((sum, [, file]) => sum + file.size, 0) > CHECKED_AT_ONCE && askedFor !== form;
  // A refusal is an outcome like any other here: the files are not sent over and over.
  const dryRun = (signal) =>
    upload(withQuery(url, { dry_run: true }), form, { signal }).then(
      (reply) => ({ files, reply }),
      (refusal) => ({ files, refusal }),
    );
  const check = useLoad((signal) => (files.length > 0 && !isWaiting ? dryRun(signal) : {}), [form, isWaiting], {
    keep: true,
    delay: SETTLE_MS,
  });
  const { reply, refusal } = check.data?.files === files ? check.data : {};

  const known = useMemo(() => ({ columns: [] }), [files]);
  known.columns = reply?.columns ?? afterRefusal(known.columns, refusal?.problem.columns ?? []);
  useEffect(() => {
    // A correction goes with its column, which a mended file may lack.
    const listed = refusal?.problem.columns ?? [];
    const isGone = ({ scope, name }) =>
      listed.some((each) => scopeOf(each) === scope) &&
      !listed.some((each) => scopeOf(each) === scope && each.name === name);
    if (said.roles.some(isGone)) say((old) => ({ ...old, roles: old.roles.filter((role) => !isGone(role)) }));
  }, [refusal]);
  const isRefused = check.isCurrent && refusal !== undefined && !refusal.isPassing;
  return {
    form,
    said,
    undo: JSON.stringify(options) !== JSON.stringify(optionsOf(atFirst, files)) && (() => say(atFirst)),
    say,
    reply,
    refusal,
    isRefused,
    isWaiting,
    columns: known.columns,
    isBusy: !check.isCurrent,
    ask: () => askFor(form),
  };
}

/**
 * `children(reply)` draws what the files hold, and `more` follows it. `fields` names the options on offer; by default
 * all are. With `isFixed` the columns' roles are settled already.
 */
export function Reading({ reading, fields, isFixed, more, children: draw }) {
  const { said, say, undo, reply, refusal, columns, isBusy, isWaiting, ask } = reading;
  const asked = reply?.questions.map(({ text }) => text) ?? [];
  const undecided = refusal?.problem.questions ?? [];
  return html`
    <div class="stack" aria-live="polite" aria-busy=${isBusy}>
      ${isWaiting && html`
        <div class="row">
          <button type="button" onClick=${ask}>Check the columns</button>
          <small>This sends the files, and stores nothing.</small>
        </div>
      `}
      ${isBusy && !reply && !refusal && !isWaiting && html`<p class="muted">Reading…</p>`}
      ${refusal && undecided.length === 0 && html`<${Notice} tone="bad">${told(refusal.message)}<//>`}
      ${undecided.map((question) => html`<${Question} of=${question} say=${say} isOpen />`)}
      ${reply && html`
        ${draw(reply)}
        ${reply.questions.map((question) => html`<${Question} key=${question.text} of=${question} say=${say} />`)}
        <${Warnings} of=${reply.warnings.filter((line) => !asked.includes(line))} />
      `}
      ${said.answers.map(({ text }) => html`<small>You chose: ${text}</small>`)}
    </div>
    ${more}
    ${columns.length > 0 && !isFixed && html`<${Columns} columns=${columns} said=${said} say=${say} />`}
    <${OptionFields} only=${fields} said=${said} say=${say} open=${refusal !== undefined} />
    ${undo && html`<div><button type="button" class="link" onClick=${undo}>Undo my corrections</button></div>`}
  `;
}

function Question({ of: { text, scope, choices }, say, isOpen }) {
  const answer = (choice) => say((said) => ({ ...said, answers: [...said.answers, { scope, ...choice }] }));
  const button = (choice, k) => html`
    <button type="button" onClick=${() => answer(choice)}>${choice.text}${k === 0 && !isOpen && " (taken)"}</button>
  `;
  return html`
    <${Notice} tone="warn">
      <div class="stack" role="group" aria-label="A question on the files">
        <p><strong class="headline">${isOpen ? "Which is it?" : "Is this right?"}</strong>${told(text)}</p>
        <div class="row">${choices.map(button)}</div>
      </div>
    <//>
  `;
}
