// Headings, cards and figures.

import { html, useLayoutEffect, useRef, useState } from "../lib/html.js";

/** The view's title, and the window's. It takes the focus that the view before it left behind. */
export function Heading({ title, children }) {
  const ref = useRef();
  useLayoutEffect(() => {
    document.title = `${title ?? children} – GERDQ`;
  }, [title, children]);
  useLayoutEffect(() => {
    if (document.activeElement === document.body) ref.current.focus();
  }, []);
  return html`<h1 tabindex="-1" ref=${ref}>${children}</h1>`;
}

export const Card = ({ title, children }) =>
  html`<section class="card">${title && html`<h2>${title}</h2>`}${children}</section>`;

export const Tiles = ({ children }) => html`<dl class="tiles">${children}</dl>`;

export const Tile = ({ name, value, tone = "plain", children }) => html`
  <div class=${tone}>
    <dt>${name}</dt>
    <dd>${value}${children && html`<small>${children}</small>`}</dd>
  </div>
`;

export const Badge = ({ tone = "plain", children }) => html`<span class="badge ${tone}">${children}</span>`;

export const Bar = ({ share }) => html`<span class="bar" style=${{ "--share": `${100 * share}%` }} />`;

export const Lines = ({ of }) => html`<ul>${of.map((line) => html`<li>${line}</li>`)}</ul>`;

/** A value with a remark under it. */
export const noted = (value, remark) => html`${value}${remark && html`<small>${remark}</small>`}`;

/** A part that is drawn, and so loads what it needs, only once it has been opened. */
export function Folded({ title, open = false, children }) {
  const [wasOpened, setOpened] = useState(open);
  return html`
    <details open=${open} onToggle=${() => setOpened(true)}>
      <summary>${title}</summary>
      <div class="stack">${(open || wasOpened) && children}</div>
    </details>
  `;
}
