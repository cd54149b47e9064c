// One node among its neighbours.

import { get, path } from "../api.js";
import { h, svg } from "../dom.js";
import { counted, decimal, number, percent } from "../format.js";
import { bar, card, field, go, nodeLink, notice, table, tiles } from "../widgets.js";

// Okabe and Ito's colours, which readers with any colour vision can tell apart.
const COLOURS = ["#0072b2", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#e69f00", "#b5a800"];
const OTHER = "#8792a2";
const [MOST_DRAWN, MOST_CLASSES, CENTRE, RADIUS] = [20, 8, { x: 220, y: 165 }, 128];

export async function nodeTab(job, report, id) {
  const input = h("input", {
    required: true,
    value: id,
    "data-key": "node-id",
    autocapitalize: "off",
    spellcheck: "false",
  });
  function onsubmit(event) {
    event.preventDefault();
    go(path`#/jobs/${job.id}/node/${input.value}`);
  }
  const search = h("form.row.bottom", { onsubmit }, field("Node id", input), h("button", "Show node"));
  if (!id) {
    const { items } = await get(path`jobs/${job.id}/review-queue`, { limit: 6 });
    return card(
      "Look at a node",
      search,
      items.length > 0 &&
        h(
          "div.row",
          h("span.muted", "Worth a look:"),
          items.map((item) => nodeLink(job, item.id)),
        ),
    );
  }
  try {
    return [search, describe(job, report, await get(path`jobs/${job.id}/nodes/${id}`))];
  } catch (error) {
    if (error.status !== 404) throw error;
    return [search, h("div", { role: "alert" }, notice("bad", error.message))];
  }
}

function describe(job, { classes }, node) {
  const { neighbours, degree } = node;
  const present = [...new Set([node, ...neighbours].map(({ predicted }) => predicted))];
  // A class keeps its colour from node to node, unless there are more classes than colours.
  const coloured = classes.length <= COLOURS.length ? classes.map(({ name }) => name) : present;
  const colour = (name) => ({ "--colour": COLOURS[coloured.indexOf(name)] ?? OTHER });
  const named = (name) => h("span", h("span.dot", colour(name)), name);
  const likeliest = Object.entries(node.probs)
    .toSorted((a, b) => b[1] - a[1])
    .slice(0, MOST_CLASSES);
  return [
    tiles(
      ["Predicted", node.predicted, node.p_unknown > 0.5 && "but it is likely of no known class"],
      ["Confidence", percent(node.confidence), "that the prediction is right"],
      ["Unknown", percent(node.p_unknown), "that it is of no known class"],
      node.label !== null && ["Given label", node.label],
    ),
    h(
      "div.halves",
      card(
        `${node.id} and its ${counted(degree, "neighbour")}`,
        picture(job, node, colour),
        h("div.row", present.slice(0, COLOURS.length).map(named)),
        h(
          "small",
          "Thin, dashed lines were lowered. Hollow nodes are likely unknown.",
          degree > MOST_DRAWN && ` The ${MOST_DRAWN} most lowered are drawn.`,
        ),
      ),
      card(
        "If it is of a known class",
        table(
          "Classes",
          [
            ["Class", ([name]) => name],
            ["Probability", ([, share]) => bar(share)],
            ["", ([, share]) => percent(share), "number"],
          ],
          likeliest,
        ),
      ),
    ),
    degree > 0 &&
      card(
        "Neighbours, the most lowered first",
        table(
          "Neighbours",
          [
            ["Node", (each) => nodeLink(job, each.id)],
            [
              "Predicted",
              (each) => [named(each.predicted), each.label !== null && h("small", `labelled ${each.label}`)],
            ],
            ["Confidence", (each) => percent(each.confidence), "number", "optional"],
            ["Unknown", (each) => percent(each.p_unknown), "number", "optional"],
            ["Multiplier", (each) => decimal(each.multiplier), "number"],
            ["Weight", (each) => Number(each.weight.toPrecision(3)), "number", "optional"],
          ],
          neighbours,
        ),
        degree > neighbours.length && h("small", `And ${number(degree - neighbours.length)} more.`),
      ),
  ];
}

function picture(job, node, colour) {
  const drawn = node.neighbours.slice(0, MOST_DRAWN);
  const short = (id) => ([...id].length > 11 ? `${[...id].slice(0, 10).join("")}…` : id);
  const circle = (each, { x, y }, r) =>
    svg(each.p_unknown > 0.5 ? "circle.node.unknown" : "circle.node", { cx: x, cy: y, r, ...colour(each.predicted) });
  const spokes = drawn.map((each, k) => {
    const angle = (2 * Math.PI * (k + 0.25)) / drawn.length;
    const [dx, dy] = [Math.sin(angle), -Math.cos(angle)];
    const at = (radius) => ({ x: CENTRE.x + radius * dx, y: CENTRE.y + radius * dy });
    const [end, text] = [at(RADIUS), at(RADIUS + 18)];
    return [
      svg(each.multiplier < 1 ? "line.link.lowered" : "line.link", {
        x1: CENTRE.x,
        y1: CENTRE.y,
        x2: end.x,
        y2: end.y,
        "stroke-width": 0.8 + 3 * each.multiplier,
      }),
      svg(
        "a",
        { href: path`#/jobs/${job.id}/node/${each.id}`, tabindex: -1 },
        svg("title", `${each.id}: ${each.predicted}, multiplier ${decimal(each.multiplier)}`),
        circle(each, end, 9),
        svg(
          "text",
          { x: text.x, y: text.y + 4, "text-anchor": dx > 0.02 ? "start" : dx < -0.02 ? "end" : "middle" },
          short(each.id),
        ),
      ),
    ];
  });
  return svg(
    "svg.chart",
    { viewBox: "0 0 440 330", role: "img", "aria-label": "The node and its neighbours, as in the table below" },
    spokes,
    circle(node, CENTRE, 16),
    svg("text.own", { x: CENTRE.x, y: CENTRE.y + 34, "text-anchor": "middle" }, short(node.id)),
  );
}
