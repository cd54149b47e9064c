// Tables and the links between them, drawn in a ring.

import { html } from "../../lib/html.js";

const [CENTRE, REACH, WIDTH, HEIGHT, LONGEST] = [{ x: 230, y: 150 }, { x: 165, y: 122 }, 116, 28, 16];

const cut = (name) => ([...name].length > LONGEST ? `${[...name].slice(0, LONGEST - 1).join("")}…` : name);

export const linksOf = (tables) =>
  tables.flatMap(({ name, links }) => Object.entries(links).map(([column, to]) => ({ from: name, column, to })));

export function Diagram({ tables }) {
  const links = linksOf(tables);
  const names = [...new Set([...tables.map(({ name }) => name), ...links.map(({ to }) => to)])];
  function place(name) {
    const angle = (2 * Math.PI * names.indexOf(name)) / names.length;
    return { x: CENTRE.x + REACH.x * Math.sin(angle), y: CENTRE.y - REACH.y * Math.cos(angle) };
  }
  function line({ from, to }) {
    const [start, end] = [place(from), place(to)];
    return html`<line class="link" stroke-width="2" x1=${start.x} y1=${start.y} x2=${end.x} y2=${end.y} />`;
  }
  function box(name) {
    const { x, y } = place(name);
    const holdsNodes = tables.find((table) => table.name === name)?.holds_nodes ?? true;
    return html`
      <rect
        class="table ${holdsNodes ? "nodes" : ""}"
        x=${x - WIDTH / 2}
        y=${y - HEIGHT / 2}
        width=${WIDTH}
        height=${HEIGHT}
        rx="6"
      />
      <text x=${x} y=${y + 4} text-anchor="middle">${cut(name)}</text>
    `;
  }
  return html`
    <figure>
      <svg class="chart" viewBox="0 0 460 300" role="img" aria-label="The tables and their links">
        ${links.map(line)} ${names.map(box)}
      </svg>
      <small>The rows of a shaded table are nodes. Those of the others are events between them.</small>
    </figure>
  `;
}
