// Labelling one node at a time, with the item in view.

import { path } from "../../lib/api.js";
import { counted, number } from "../../lib/format.js";
import { html, useEffect, useState } from "../../lib/html.js";
import { usePages } from "../../lib/loading.js";
import { Loaded, Warnings } from "../../widgets/feedback.js";
import { Choices } from "./choices.js";
import { Item } from "./item.js";

const [FIRST_NEIGHBOURS, NEAR_THE_END] = [5, 3];

const saving = ({ size }) => (size ? `${counted(size, "answer")} kept in this browser, not yet saved` : "all saved");

/** The position to show after an answer at `at`: the next open node, or any where someone else is working here. */
function following(nodes, at, answers) {
  const open = [...nodes.keys()].filter((position) => !answers.get(nodes[position]));
  const isCrowded = nodes.slice(at, at + 2).some((id) => answers.fromOthers.has(id));
  const next = isCrowded ? open[Math.floor(Math.random() * open.length)] : open.find((position) => position > at);
  return next ?? open[0] ?? at;
}

/**
 * `about(id)` adds what else to show of a node, and `extra(give)` another way to answer. Where `nodes` are the first
 * of a `total`, `onNearEnd` asks for more.
 */
export function Labeller({ job, nodes, total = nodes.length, classes, answers, about, extra, onNearEnd }) {
  // The place is an id, so that the node in view stays put whatever others answer.
  const [id, show] = useState(() => nodes.find((node) => !answers.get(node)) ?? nodes[0]);
  const at = nodes.indexOf(id);
  const item = usePages(path`jobs/${job.id}/item`, { id }, { list: "neighbours", size: FIRST_NEIGHBOURS });
  const done = nodes.filter((node) => answers.get(node)).length;

  useEffect(() => {
    if (nodes.length < total && (nodes.length - done < NEAR_THE_END || nodes.length - at <= NEAR_THE_END)) onNearEnd();
  }, [at, done, nodes.length]);

  const move = (by) => show(nodes[Math.min(Math.max(at + by, 0), nodes.length - 1)]);
  /** Whether the answer was taken. */
  function give(label) {
    // An answer typed before the node is in view would be for a node that nobody has seen.
    if (!item.data) return false;
    answers.give(id, label);
    if (label) show(nodes[following(nodes, at, answers)]);
    return true;
  }
  return html`
    <div class="labeller">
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
          isReady=${Boolean(item.data)}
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
