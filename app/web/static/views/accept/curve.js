// Expected precision against the share of nodes accepted, with the server's threshold on it.

import { level, percent } from "../../lib/format.js";
import { html } from "../../lib/html.js";

const BOX = { left: 58, right: 405, top: 12, bottom: 235 };

export function Curve({ curve, found }) {
  const marked = found.accepted > 0 ? [found] : [];
  // The report's curve is coarse. The threshold is one more point of it, so its mark lies on the line.
  const points = [...curve, ...marked].toSorted((a, b) => a.coverage - b.coverage);
  const floor = Math.min(0.9, Math.floor(10 * Math.min(found.precision, points.at(-1).expected_precision)) / 10);
  const step = floor >= 0.8 ? 0.05 : 0.1;
  const levels = Array.from({ length: Math.round((1 - floor) / step) + 1 }, (_, k) => floor + k * step);

  const x = (share) => BOX.left + share * (BOX.right - BOX.left);
  const y = (precision) => BOX.bottom - ((precision - floor) / (1 - floor)) * (BOX.bottom - BOX.top);
  const across = (kind, value) =>
    html`<line class=${kind} x1=${BOX.left} x2=${BOX.right} y1=${y(value)} y2=${y(value)} />`;
  const gridLine = (value) => html`
    ${across("grid", value)}
    <text x=${BOX.left - 5} y=${y(value) + 4} text-anchor="end">${level(value)}</text>
  `;
  const tick = (share) => html`<text x=${x(share)} y=${BOX.bottom + 17} text-anchor="middle">${level(share)}</text>`;
  const line = [{ ...points[0], coverage: 0 }, ...points].map(
    (point) => `${x(point.coverage)},${y(point.expected_precision)}`,
  );
  const label = `Expected precision by share accepted: ${percent(found.coverage)} at ${level(found.precision)}`;
  return html`
    <svg class="chart" viewBox="0 0 425 278" role="img" aria-label=${label}>
      ${levels.map(gridLine)} ${[0, 0.25, 0.5, 0.75, 1].map(tick)}
      <text x=${x(0.5)} y="273" text-anchor="middle">Nodes accepted, most confident first</text>
      <text transform="translate(10 ${y((1 + floor) / 2)}) rotate(-90)" text-anchor="middle">Expected precision</text>
      <rect
        class="taken"
        x=${BOX.left}
        y=${BOX.top}
        width=${x(found.coverage) - BOX.left}
        height=${BOX.bottom - BOX.top}
      />
      ${across("wanted", found.precision)}
      <polyline class="curve" points=${line.join(" ")} />
      ${marked.map((point) => html`
        <circle class="point" cx=${x(point.coverage)} cy=${y(point.expected_precision)} r="6" />
      `)}
    </svg>
  `;
}
