// Notices, failures and waiting.

import { path } from "../lib/api.js";
import { shortId } from "../lib/format.js";
import { html, useEffect, useRef } from "../lib/html.js";
import { inPageWords } from "../lib/wording.js";
import { Lines } from "./layout.js";

export const Notice = ({ tone = "plain", children }) => html`<div class="notice ${tone}">${children}</div>`;

/** A message of the server's, with the page's names for its options and a link to each job. */
export const told = (message) =>
  inPageWords(message).map((part) =>
    part.job ? html`<a href=${path`#/jobs/${part.job}`}>${shortId(part.job)}</a>` : part,
  );

export const Warnings = ({ of }) =>
  of.length > 0 &&
  html`<${Notice} tone="warn">${of.length > 1 ? html`<${Lines} of=${of.map(told)} />` : told(of[0])}<//>`;

/** Why something that the user asked for has failed. */
export function Failure({ error }) {
  const ref = useRef();
  useEffect(() => {
    ref.current?.scrollIntoView({ block: "nearest" });
  }, [error]);
  return error && html`<div class="notice bad" role="alert" ref=${ref}>${told(error.message)}</div>`;
}

/** Draws `children(data)` once a hook of loading.js has them, and says so when it fails. */
export function Loaded({ state: { data, error }, children: draw }) {
  const trouble = error?.isPassing ? `${error.message} Trying again…` : error?.message;
  return html`
    ${error && html`<div class="notice ${error.isPassing ? "warn" : "bad"}" role="alert">${told(trouble)}</div>`}
    ${data === undefined ? !error && html`<p class="muted waiting" aria-busy="true">Loading…</p>` : draw(data)}
  `;
}
