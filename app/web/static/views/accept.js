// The precision slider: how many nodes can be accepted without a look, and whether that is proven.

import { get, path } from "../api.js";
import { fill, h, svg } from "../dom.js";
import { counted, cutoff, level, number, percent } from "../format.js";
import { alertBox, badge, button, card, field, notice, tiles } from "../widgets.js";
import { drawAudit } from "./audit.js";

const BOX = { left: 58, right: 405, top: 12, bottom: 235 };
const SETTLE_MS = 80;

export function acceptTab(job, { acceptance }) {
  const { target, curve, nodes } = acceptance;
  const slider = h("input", {
    type: "range",
    min: 50,
    max: 99.5,
    step: 0.5,
    value: 100 * target.precision,
    oninput: moved,
  });
  const [wanted, chart, answer, alert] = [
    h("span.big"),
    h("div"),
    h("div.stack", { "aria-live": "polite" }),
    alertBox(),
  ];
  const precision = () => Number(slider.value) / 100;
  let timer;

  function mark(coverage) {
    fill(wanted, level(precision()));
    slider.ariaValueText = level(precision());
    fill(chart, curve.length > 0 && curveChart(curve, precision(), coverage));
  }

  function show(found) {
    const plan = found.next_audit;
    mark(found.coverage);
    fill(
      answer,
      h("div", found.certified ? badge("good", "Proven by an audit") : badge("warn", "Estimated, not proven")),
      tiles(
        ["Accepted", percent(found.coverage), counted(found.accepted, "node")],
        ["Left for a person", percent(1 - found.coverage), counted(nodes - found.accepted, "node")],
      ),
      found.threshold === null
        ? h("p", "No node is confident enough.")
        : h(
            "p",
            `Accept a node when its confidence is at least about ${cutoff(found.threshold)}.`,
            h("small", "Exactly: ", h("code", `confidence >= ${found.threshold}`)),
          ),
      h("p.muted", found.reason),
      plan &&
        h(
          "div",
          button(
            `Draw an audit of ${number(plan.size)} nodes`,
            alert.run(() => drawAudit(job, plan)),
            "primary",
          ),
        ),
    ).ariaBusy = null;
  }

  function moved() {
    const asked = precision();
    const reaches = (point) => point.expected_precision >= asked && point.threshold >= asked / 2;
    mark(curve.findLast(reaches)?.coverage ?? 0);
    answer.ariaBusy = "true";
    clearTimeout(timer);
    timer = setTimeout(async () => {
      const found = await get(path`jobs/${job.id}/threshold`, { precision: asked }).catch((error) => error);
      if (asked !== precision()) return;
      if (found instanceof Error) fill(answer, notice("bad", found.message)).ariaBusy = null;
      else show(found);
    }, SETTLE_MS);
  }

  show(target);
  return card(
    "How much can be accepted automatically?",
    h("div", field("Precision wanted", slider), h("p", wanted, " of the accepted nodes must be right.")),
    h("div.halves", chart, answer),
    alert,
  );
}

function curveChart(curve, wanted, coverage) {
  const floor = Math.min(0.9, Math.floor(10 * Math.min(wanted, curve.at(-1).expected_precision)) / 10);
  const x = (share) => BOX.left + share * (BOX.right - BOX.left);
  const y = (precision) => BOX.bottom - ((precision - floor) / (1 - floor)) * (BOX.bottom - BOX.top);
  const across = (kind, value) => svg(`line.${kind}`, { x1: BOX.left, x2: BOX.right, y1: y(value), y2: y(value) });
  const step = floor >= 0.8 ? 0.05 : 0.1;
  const levels = Array.from({ length: Math.round((1 - floor) / step) + 1 }, (_, k) => floor + k * step);
  const points = [{ ...curve[0], coverage: 0 }, ...curve].map(
    (point) => `${x(point.coverage)},${y(point.expected_precision)}`,
  );
  const after = curve.find((point) => point.coverage >= coverage) ?? curve.at(-1);
  const before = curve.findLast((point) => point.coverage < coverage) ?? after;
  const between = after === before ? 0 : (coverage - before.coverage) / (after.coverage - before.coverage);
  const reached = before.expected_precision + between * (after.expected_precision - before.expected_precision);
  const label = `Expected precision against the share of nodes accepted; ${percent(coverage)} at ${level(wanted)}`;
  return svg(
    "svg.chart",
    { viewBox: "0 0 425 278", role: "img", "aria-label": label },
    levels.map((value) => [
      across("grid", value),
      svg("text", { x: BOX.left - 5, y: y(value) + 4, "text-anchor": "end" }, level(value)),
    ]),
    [0, 0.25, 0.5, 0.75, 1].map((share) =>
      svg("text", { x: x(share), y: BOX.bottom + 17, "text-anchor": "middle" }, level(share)),
    ),
    svg("text", { x: x(0.5), y: 273, "text-anchor": "middle" }, "Unlabelled nodes accepted, most confident first"),
    svg(
      "text",
      { transform: `translate(10 ${y((1 + floor) / 2)}) rotate(-90)`, "text-anchor": "middle" },
      "Expected precision",
    ),
    svg("rect.taken", { x: BOX.left, y: BOX.top, width: x(coverage) - BOX.left, height: BOX.bottom - BOX.top }),
    across("wanted", wanted),
    svg("polyline.curve", { points: points.join(" ") }),
    coverage > 0 && svg("circle.point", { cx: x(coverage), cy: y(reached), r: 6 }),
  );
}
