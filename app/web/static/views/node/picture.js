// A node and its neighbours, drawn as a star.

import { path } from "../../lib/api.js";
import { decimal } from "../../lib/format.js";
import { html } from "../../lib/html.js";

// Okabe and Ito's colours, which readers with any colour vision can tell apart.
const COLOURS = ["#0072b2", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#e69f00", "#b5a800"];
const OTHER = "#8792a2";
const [MOST_DRAWN, LONGEST_ID, CENTRE, RADIUS] = [16, 11, { x: 220, y: 165 }, 122];

/** A long id, cut to the part where it starts to differ from the others. */
function shortened(id, ids) {
  const letters = [...id];
  if (letters.length <= LONGEST_ID) return id;
  const shared = (other) => [...other, ""].findIndex((letter, k) => letter !== letters[k]);
  const differsAt = Math.max(0, ...ids.filter((other) => other !== id).map(shared));
  const start = Math.max(0, Math.min(differsAt - LONGEST_ID / 2, letters.length - LONGEST_ID + 1) | 0);
  const end = start + LONGEST_ID - 1;
  return `${start > 0 ? "…" : ""}${letters.slice(start, end).join("")}${end < letters.length ? "…" : ""}`;
}

const classOf = ({ label, predicted }) => label ?? predicted;

/** `reasons` are the ids of the neighbours that the explanation names. They are drawn first. */
export function Picture({ job, node, classes, reasons }) {
  const isReason = ({ id }) => reasons.includes(id);
  // A reason that lies past the neighbours loaded so far is drawn by its id alone.
  const named = (id) => node.neighbours.find((each) => each.id === id) ?? { id, predicted: "", multiplier: 1 };
  const drawn = [...reasons.map(named), ...node.neighbours.filter((each) => !isReason(each))].slice(0, MOST_DRAWN);
  const ids = [node, ...drawn].map(({ id }) => id);
  const present = [...new Set([node, ...drawn].map(classOf))].filter(Boolean);
  // A class keeps its colour from node to node, unless there are more classes than colours.
  const coloured = classes.length <= COLOURS.length ? classes : present;
  const colour = (name) => ({ "--colour": COLOURS[coloured.indexOf(name)] ?? OTHER });
  const circle = (each, { x, y }, r) => html`
    <circle
      class="node ${each.p_unknown > 0.5 ? "unknown" : ""}"
      cx=${x}
      cy=${y}
      r=${r}
      style=${colour(classOf(each))}
    />
    ${classOf(each) !== each.predicted && html`<circle class="clash" cx=${x} cy=${y} r=${r + 4} />`}
  `;

  function spoke(each, k) {
    const angle = (2 * Math.PI * (k + 0.5)) / drawn.length;
    const [dx, dy] = [Math.sin(angle), -Math.cos(angle)];
    const at = (radius) => ({ x: CENTRE.x + radius * dx, y: CENTRE.y + radius * dy });
    const [end, text] = [at(RADIUS), at(RADIUS + 18)];
    return html`
      <line
        class="link ${each.multiplier < 1 ? "lowered" : ""} ${isReason(each) ? "reason" : ""}"
        x1=${CENTRE.x}
        y1=${CENTRE.y}
        x2=${end.x}
        y2=${end.y}
        stroke-width=${0.8 + 3 * each.multiplier}
      />
      <a href=${path`#/jobs/${job.id}/node/${each.id}`} tabindex="-1">
        <title>${each.id}: ${each.predicted || "no class"}, multiplier ${decimal(each.multiplier)}</title>
        ${circle(each, end, 9)}
        <text x=${text.x} y=${text.y + 4} text-anchor=${dx > 0.02 ? "start" : dx < -0.02 ? "end" : "middle"}>
          ${shortened(each.id, ids)}
        </text>
      </a>
    `;
  }
  const key = (name, wording = name) => html`<span><span class="dot" style=${colour(name)} />${wording}</span>`;
  return html`
    <svg class="chart" viewBox="0 0 440 330" role="img" aria-label="The node and its neighbours, as in the table below">
      ${drawn.map(spoke)} ${circle(node, CENTRE, 16)}
      <text class="own" x=${CENTRE.x} y=${CENTRE.y + 34} text-anchor="middle">${shortened(node.id, ids)}</text>
    </svg>
    <div class="row">
      ${present.slice(0, COLOURS.length).map((name) => key(name))}
      ${(present.length > COLOURS.length || [node, ...drawn].some((each) => !each.predicted)) && key("", "others")}
    </div>
    <small>
      A node has the colour of its label, or else of its prediction, and a red ring where those clash. Blue lines lead
      to reasons, and thin, dashed ones were lowered. Hollow nodes are likely
      unknown.${node.degree > MOST_DRAWN && ` The ${MOST_DRAWN} that matter most are drawn.`}
    </small>
  `;
}
