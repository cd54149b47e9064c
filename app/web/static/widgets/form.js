// Form controls. Their values live in the state of the view, so drawing again never loses one.

import { cloneElement, html, useId } from "../lib/html.js";

/** A label, one control and a hint. */
export function Field({ label, hint, children: control }) {
  const id = useId();
  return html`
    <div class="field">
      <label for=${id}>${label}</label>
      ${cloneElement(control, { id, "aria-describedby": hint ? `${id}-hint` : null })}
      ${hint && html`<small id="${id}-hint">${hint}</small>`}
    </div>
  `;
}

export const Input = ({ value, onValue, ...rest }) =>
  html`<input value=${value ?? ""} onInput=${(event) => onValue(event.target.value)} ...${rest} />`;

/** Each choice is [value, wording], or one string for both. Values may be of any type. */
export function Select({ choices, value, onValue, ...rest }) {
  const pairs = choices.map((choice) => (Array.isArray(choice) ? choice : [choice, choice]));
  const chosen = Math.max(
    0,
    pairs.findIndex(([each]) => each === value),
  );
  // A required menu counts only an empty value as unanswered.
  const optionValue = (index) => (pairs[index]?.[0] === undefined ? "" : String(index));
  return html`
    <select
      value=${optionValue(chosen)}
      onChange=${(event) => onValue(pairs[event.target.selectedIndex][0])}
      ...${rest}
    >
      ${pairs.map(([, wording], index) => html`<option value=${optionValue(index)}>${wording}</option>`)}
    </select>
  `;
}

/** Hands over the chosen file. Choosing the same one again, once it is corrected, hands it over again. */
export function FileInput({ onValue, ...rest }) {
  function forget({ target }) {
    target.value = "";
    onValue(undefined);
  }
  const hand = ({ target: { files } }) => onValue(rest.multiple ? [...files] : files[0]);
  return html`<input type="file" onClick=${forget} onChange=${hand} ...${rest} />`;
}

export const Check = ({ value, onValue, children }) => html`
  <label class="check">
    <input type="checkbox" checked=${Boolean(value)} onChange=${(event) => onValue(event.target.checked)} />
    <span>${children}</span>
  </label>
`;

/** Any number of `choices`. */
export function Checks({ label, hint, choices, value = [], onValue }) {
  const toggle = (name) => (isOn) => onValue(choices.filter((each) => (each === name ? isOn : value.includes(each))));
  return html`
    <fieldset>
      <legend>${label}</legend>
      ${hint && html`<small>${hint}</small>`}
      <div class="checks scrolls">
        ${choices.map((name) => html`<${Check} value=${value.includes(name)} onValue=${toggle(name)}>${name}<//>`)}
      </div>
    </fieldset>
  `;
}

/** One of a few [value, wording] pairs, as a row of buttons. */
export function Switch({ label, choices, value, onValue }) {
  const button = ([each, wording]) =>
    html`<button type="button" aria-pressed=${each === value} onClick=${() => onValue(each)}>${wording}</button>`;
  return html`<div class="row" role="group" aria-label=${label}>${choices.map(button)}</div>`;
}

/** `bind(name)` gives the `value` and `onValue` of a control for one entry of an object in the view's state. */
export const binder = (values, setValues) => (name) => ({
  value: values[name],
  onValue: (value) => setValues((old) => ({ ...old, [name]: value })),
});
