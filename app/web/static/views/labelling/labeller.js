// Labelling one node at a time, with the item in view.

import { path } from "../../lib/api.js";
import { counted, number } from "../../lib/format.js";
import { useIsNarrow } from "../../lib/hooks.js";
import { html, useEffect, useRef, useState } from "../../lib/html.js";
import { usePages } from "../../lib/loading.js";
import { Loaded, Warnings } from "../../widgets/feedback.js";
import { Choices } from "./choices.js";
import { useTaken } from "./holds.js";
import { Item } from "./item.js";

const [FIRST_NEIGHBOURS, NEAR_THE_END] = [5, 3];

const saving = ({ size }) => (size ? `${counted(size, "answer")} kept in this browser, not yet saved` : "all saved");

/** The nodes without an answer, from `id` on and then from the start. */
function openFrom(id, nodes, answers) {
  const at = Math.max(0, nodes.indexOf(id));
  return [...nodes.slice(at), ...nodes.slice(0, at)].filter((node) => !answers.get(node));
}

const firstFree = (open, taken) => open.find((node) => !taken.includes(node)) ?? open[0];

/**
 * `about(id)` adds what else to show of a node, and `extra(give)` another way to answer. Where `nodes` are the first
 * of a `total`, `onNearEnd` asks for more.
 */
export function Labeller(props) {
  const { job, nodes, answers } = props;
  // The place is an id, so that the node in view stays put whatever others answer.
  const [id, show] = useState();
  const open = openFrom(id, nodes, answers);
  const taken = useTaken(job, open);
  useEffect(() => {
    if (taken && id === undefined) show(firstFree(open, taken) ?? nodes[0]);
  }, [taken]);
  if (id === undefined) return html`<p class="muted waiting" aria-busy="true">Loading…</p>`;
  return html`<${Shown} ...${props} id=${id} show=${show} taken=${taken} />`;
}

function Shown({ job, id, show, taken, nodes, total = nodes.length, classes, answers, about, extra, onNearEnd }) {
  const at = nodes.indexOf(id);
  const [box, isNarrow] = [useRef(), useIsNarrow()];
  useEffect(() => {
    if (isNarrow) box.current.scrollIntoView();
  }, []);
  const item = usePages(path`jobs/${job.id}/item`, { id }, { list: "neighbours", size: FIRST_NEIGHBOURS });
  const done = nodes.filter((node) => answers.get(node)).length;

  useEffect(() => {
    if (nodes.length < total && (nodes.length - done < NEAR_THE_END || nodes.length - at <= NEAR_THE_END)) onNearEnd();
  }, [at, done, nodes.length]);

  const move = (by) => show(nodes[Math.min(Math.max(at + by, 0), nodes.length - 1)]);
  function give(label) {
    answers.give(id, label);
    if (label) show(firstFree(openFrom(id, nodes, answers), taken) ?? id);
  }
  return html`
    <div class="labeller" ref=${box}>
      <div class="stack scrolls">
        <div aria-live="polite">
          <small>Node ${number(at + 1)} of ${number(total)}</small>
          <h3 class="subject">${id}</h3>
        </div>
        ${about?.(id)}
        <${Loaded} state=${item}>${(data) => html`<${Item} item=${data} pages=${item} />`}<//>
      </div>
      <div class="stack">
        <${Choices}
          node=${id}
          classes=${classes}
          given=${answers.get(id)}
          onAnswer=${give}
          onMove=${move}
        />
        ${extra?.(give)}
        <div class="row">
          <button type="button" data-repeats onClick=${() => move(-1)}>Back</button>
          <button type="button" data-repeats onClick=${() => move(1)}>Next</button>
          ${answers.get(id) && html`
            <button type="button" class="link" onClick=${() => give(null)}>Take the answer back</button>
          `}
        </div>
      </div>
    </div>
  `;
}

export function Progress({ nodes, total = nodes.length, answers }) {
  const done = nodes.filter((node) => answers.get(node)).length;
  return html`
    <div>
      <progress max=${total} value=${done} aria-label="Answered" />
      <small role="status">${number(done)} answered · ${saving(answers.unsent)}</small>
    </div>
    <${Warnings} of=${answers.remarks} />
  `;
}
