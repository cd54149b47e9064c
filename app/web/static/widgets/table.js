// Tables. On a narrow screen each row of a wide one becomes a block, so that no figure is off screen.

import { number } from "../lib/format.js";
import { html, useState } from "../lib/html.js";

const MORE_ROWS = 300;

/**
 * Each column is [heading, cell of an item, class], or false. `keyOf` is needed where rows hold controls.
 * Rows after the `first` few wait to be asked for.
 */
export function Table({ label, columns, items, first = Infinity, keyOf = (_, index) => index }) {
  const [most, setMost] = useState(first);
  const shown = columns.filter(Boolean);
  const row = (item, index) => html`
    <tr key=${keyOf(item, index)}>
      ${shown.map(([heading, cell, style]) => html`<td class=${style} data-heading=${heading}>${cell(item)}</td>`)}
    </tr>
  `;
  return html`
    <table aria-label=${label} class=${shown.length > 2 ? "wide" : null}>
      <thead>
        <tr>${shown.map(([heading, , style]) => html`<th scope="col" class=${style}>${heading}</th>`)}</tr>
      </thead>
      <tbody>${items.slice(0, most).map(row)}</tbody>
    </table>
    ${items.length > most && html`
      <div>
        <button type="button" class="link" onClick=${() => setMost(most + MORE_ROWS)}>
          Show more (${number(items.length - most)} not shown)
        </button>
      </div>
    `}
  `;
}

/** The button for more of `usePages`. */
export const More = ({ pages: { data, more } }) =>
  data?.next_cursor && html`<div><button type="button" onClick=${more}>Show more</button></div>`;
