// Notices, failures and waiting.

import { html, useEffect, useRef } from "../lib/html.js";
import { Lines } from "./layout.js";

export const Notice = ({ tone = "plain", children }) => html`<div class="notice ${tone}">${children}</div>`;

export const Warnings = ({ of }) =>
  of.length > 0 && html`<${Notice} tone="warn">${of.length > 1 ? html`<${Lines} of=${of} />` : of}<//>`;

/** Why something that the user asked for has failed. */
export function Failure({ error }) {
  const ref = useRef();
  useEffect(() => {
    ref.current?.scrollIntoView({ block: "nearest" });
  }, [error]);
  return error && html`<div class="notice bad" role="alert" ref=${ref}>${error.message}</div>`;
}

/** Draws `children(data)` once a hook of loading.js has them, and says so when it fails. */
export function Loaded({ state: { data, error }, children: draw }) {
  const trouble = error?.isPassing ? `${error.message} Trying again…` : error?.message;
  return html`
    ${error && html`<div class="notice ${error.isPassing ? "warn" : "bad"}" role="alert">${trouble}</div>`}
    ${data === undefined ? !error && html`<p class="muted waiting" aria-busy="true">Loading…</p>` : draw(data)}
  `;
}
