// A line chart that the page draws. Its figures also stand in a table or in its label.

import { html } from "../lib/html.js";

const BOX = { left: 62, right: 395, top: 12, bottom: 200 };
const MOST_DOTS = 60;

/**
 * Each of `lines` is {name, points}, and each point [x, y] with a null y for a gap. The first line is what was
 * expected, and the second what was observed. `xText` and `yText` write the axes' values.
 */
export function Chart({ label, lines, xText, yText, xTitle }) {
  const shown = lines.map((line) => ({ ...line, points: line.points.filter(([, y]) => y !== null) }));
  const [xs, ys] = [0, 1].map((axis) => shown.flatMap(({ points }) => points.map((point) => point[axis])));
  if (xs.length === 0) return null;
  const [first, last, low, high] = [Math.min(...xs), Math.max(...xs), Math.min(0, ...ys), Math.max(...ys) || 1];
  const x = (value) => BOX.left + (last > first ? (value - first) / (last - first) : 0.5) * (BOX.right - BOX.left);
  const y = (value) => BOX.bottom - ((value - low) / (high - low)) * (BOX.bottom - BOX.top);
  const level = (value) => html`
    <line class="grid" x1=${BOX.left} x2=${BOX.right} y1=${y(value)} y2=${y(value)} />
    <text x=${BOX.left - 5} y=${y(value) + 4} text-anchor="end">${yText(value)}</text>
  `;
  const tick = (value) => html`<text x=${x(value)} y=${BOX.bottom + 17} text-anchor="middle">${xText(value)}</text>`;
  const draw = ({ points }, k) => html`
    <g class="series-${k}">
      <polyline class="curve" points=${points.map(([a, b]) => `${x(a)},${y(b)}`).join(" ")} />
      ${points.length < MOST_DOTS && points.map(([a, b]) => html`<circle class="point" cx=${x(a)} cy=${y(b)} r="4" />`)}
    </g>
  `;
  const key = ({ name, points }, k) => points.length > 0 && html`<span><span class="dot series-${k}" />${name}</span>`;
  return html`
    <figure class="stack">
      <svg class="chart" viewBox="0 0 435 242" role="img" aria-label=${label}>
        ${[0, 0.5, 1].map((share) => level(low + share * (high - low)))} ${[...new Set([first, last])].map(tick)}
        <text x=${(BOX.left + BOX.right) / 2} y="237" text-anchor="middle">${xTitle}</text>
        ${shown.map(draw)}
      </svg>
      <figcaption class="row centred">${shown.map(key)}</figcaption>
    </figure>
  `;
}
