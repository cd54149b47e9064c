// Buttons and forms that call the server: one call at a time, with its failure shown beside them.

import { download } from "../lib/files.js";
import { useAction } from "../lib/hooks.js";
import { html } from "../lib/html.js";
import { Failure } from "./feedback.js";

/** `ask` is a question to confirm first. */
export function Action({ work, ask, children, ...rest }) {
  const { run, isBusy, error } = useAction(() => (!ask || confirm(ask)) && work());
  return html`
    <button type="button" onClick=${run} aria-busy=${isBusy} ...${rest}>${children}</button>
    <${Failure} error=${error} />
  `;
}

export function Form({ work, submit, disabled = false, children }) {
  const { run, isBusy, error } = useAction(work);
  return html`
    <form class="stack" onSubmit=${run}>
      ${children}
      <div><button class="primary" aria-busy=${isBusy} disabled=${disabled}>${submit}</button></div>
      <${Failure} error=${error} />
    </form>
  `;
}

export const Download = ({ url, name, large, ...rest }) =>
  html`<${Action} work=${() => download(url, name, { large })} ...${rest} />`;

/** The second click of a double click would act on whatever the first one has put under the pointer. */
export function ignoreDoubleClicks() {
  function ignore(event) {
    if (event.detail < 2 || !event.target.closest("button:not([data-repeats])")) return;
    event.preventDefault();
    event.stopPropagation();
  }
  addEventListener("click", ignore, { capture: true });
}
