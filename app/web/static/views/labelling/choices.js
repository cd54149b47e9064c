// The classes to answer with, by pointer or by keyboard, however many there are.

import { useEvent, useIsNarrow } from "../../lib/hooks.js";
import { html, useLayoutEffect, useRef, useState } from "../../lib/html.js";
import { Field } from "../../widgets/form.js";
import { NO_CLASS } from "./answers.js";

const MOVES = { ArrowLeft: -1, ArrowRight: 1 };

export const folded = (text) => text.normalize("NFKD").replace(/(?<=[a-z])\p{M}+/giu, "").trim().toLowerCase();

/**
 * Each choice with its number. All numbers are equally long, so none is the start of another. Where a name is itself
 * a number there are none, since "1" could then mean two classes.
 */
function numbered(classes) {
  const hasNumbers = !classes.some((name) => /^\d+$/.test(name));
  const code = (position) => (hasNumbers ? String(position).padStart(String(classes.length).length, "0") : null);
  return [
    { label: NO_CLASS, wording: "None of these", code: code(0) },
    ...classes.map((name, k) => ({ label: name, wording: name, code: code(k + 1) })),
  ];
}

/** The choices that fit what was typed, and the one among them that it singles out. */
function matching(choices, typed) {
  const text = folded(typed);
  if (choices[0].code && /^\d+$/.test(text)) {
    const meant = choices.find(({ code }) => Number(code) === Number(text));
    return { fitting: choices.filter((choice) => choice === meant || choice.code.startsWith(text)), meant };
  }
  const fitting = choices.filter(({ wording }) => folded(wording).includes(text));
  const whole = fitting.filter(({ wording }) => folded(wording) === text);
  const only = [fitting, whole].find((some) => some.length === 1)?.[0];
  return { fitting, meant: text ? (fitting.find(({ wording }) => wording === typed) ?? only) : undefined };
}

export function Choices({ node, classes, given, onAnswer, onMove }) {
  const [typed, setTyped] = useState("");
  const [input, isNarrow] = [useRef(), useIsNarrow()];
  const choices = numbered(classes);
  const { fitting, meant } = matching(choices, typed);
  // On a phone the focus would bring up a keyboard over the item.
  const focus = () => isNarrow || input.current.focus({ preventScroll: true });

  useLayoutEffect(() => {
    setTyped("");
  }, [node]);
  useLayoutEffect(() => void focus(), []);
  useEvent(window, "keydown", (event) => {
    const isPlain = !(event.ctrlKey || event.metaKey || event.altKey);
    const isElsewhere =
      event.target.closest("input, select, textarea, dialog") && (event.target !== input.current || typed);
    if (!isPlain || isElsewhere) return;
    if (event.key in MOVES) onMove(MOVES[event.key]);
    else if (/^\S$/u.test(event.key)) input.current.focus({ preventScroll: true });
  });

  function answer({ label }) {
    input.current.value = "";
    setTyped("");
    onAnswer(label);
  }
  function onInput({ target: { value } }) {
    const complete = choices.find(({ code }) => code === value);
    // "3" may be the start of "3D prints", and then waits for Enter.
    if (complete && !classes.some((name) => name.startsWith(value))) answer(complete);
    else setTyped(value);
  }
  function onKeyDown(event) {
    if (event.repeat && /^\d$/.test(event.key)) event.preventDefault();
    else if (event.key === "Escape") setTyped("");
    else if (event.key === "Enter" && meant) answer(meant);
  }
  const button = (choice) => html`
    <button
      key=${choice.label}
      type="button"
      class=${choice === meant ? "meant" : null}
      aria-pressed=${choice.label === given}
      onClick=${() => answer(choice)}
    >
      ${choice.code && html`<kbd aria-hidden="true">${choice.code}</kbd>`}${choice.wording}
    </button>
  `;
  const hint = `Type ${choices[0].code ? "its number, or " : ""}part of its name and Enter. Arrows move.`;
  return html`
    <${Field} label="Class of this node" hint=${hint}>
      <input
        ref=${input}
        value=${typed}
        onInput=${onInput}
        onKeyDown=${onKeyDown}
        autocomplete="off"
        spellcheck=${false}
      />
    <//>
    <div class="choices scrolls" role="group" aria-label="Classes">${fitting.map(button)}</div>
    ${fitting.length === 0 && html`<p class="muted">No class fits “${typed}”. Escape clears it.</p>`}
  `;
}
