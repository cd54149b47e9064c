// A named model's alerts, and its figures by period and by segment.

import { get } from "../../lib/api.js";
import { amount, counted, number, percent } from "../../lib/format.js";
import { html, useState } from "../../lib/html.js";
import { useLoad } from "../../lib/loading.js";
import { Chart } from "../../widgets/chart.js";
import { Loaded, Notice } from "../../widgets/feedback.js";
import { Field, Select, Switch } from "../../widgets/form.js";
import { Card, noted, Tile, Tiles } from "../../widgets/layout.js";
import { Table } from "../../widgets/table.js";
import { Verdict } from "../../widgets/verdicts.js";

const [POLL_MS, FIRST_ROWS] = [15_000, 8];
const PERIODS = [["day", "Days"], ["week", "Weeks"], ["month", "Months"]];

const segmentOf = ({ segment }) => Object.entries(segment).map((pair) => pair.join(": ")).join(", ");

function observed({ observed: count, low, high }) {
  return count === null ? "–" : noted(amount(count), `${amount(low)} to ${amount(high)} would fit`);
}

function figureColumns({ class_name: name, whole }) {
  const pair = (what, counts) => [
    [`Expected ${what}`, (row) => expected(counts(row)), "number"],
    ["Observed", (row) => counts(row) && observed(counts(row)), "number"],
  ];
  const expected = (count) =>
    count && noted(amount(count.expected ?? count.estimate), count.expected === null && "estimate");
  return [
    ["Answered", (row) => `${number(row.answered)} of ${number(row.predictions)}`, "number"],
    ["Accuracy", (row) => percent(row.accuracy), "number"],
    ["ECE", (row) => percent(row.ece), "number"],
    ...(name === null ? [] : pair(name, (row) => row.classes[name])),
    ...(name === null || !whole.value ? [] : pair("value", (row) => row.value?.[name])),
  ];
}

/** The share of the class that matters, or else of right answers: as expected, and as observed. */
function shares({ class_name: name, periods }) {
  const line = (title, share) => ({ name: title, points: periods.map((row) => [Date.parse(row.start), share(row)]) });
  if (name === null) {
    return [line("Expected accuracy", (row) => row.estimated_accuracy), line("Observed", (row) => row.accuracy)];
  }
  const expected = ({ classes: { [name]: count }, counted: n, predictions }) =>
    !count ? null : n ? count.expected / n : count.estimate / predictions;
  return [
    line(`Expected share of ${name}`, expected),
    line("Observed", (row) => (row.counted && row.classes[name] ? row.classes[name].observed / row.counted : null)),
  ];
}

export function Monitor({ url, round }) {
  const [period, setPeriod] = useState("week");
  const [by, setBy] = useState();
  const load = () => get(`${url}/monitor`, { period, by });
  const monitor = useLoad(load, [period, by, round], { keep: true, again: () => POLL_MS });

  function draw(found) {
    const { whole, alerts, correction, reliability, worst_segment: worst } = found;
    if (whole.predictions === 0) {
      return html`<${Notice}>Nothing has been served yet. Apply this name to a graph, or call it online.<//>`;
    }
    const bins = (value) => reliability.map((bin) => [bin.expected, bin[value]]);
    return html`
      ${alerts.map((alert) => html`<${Verdict} of=${{ tone: "bad", headline: alert.sentence, text: alert.action }} />`)}
      ${whole.missing && html`<${Notice} tone=${whole.counted ? "neutral" : "warn"}>${whole.missing}<//>`}
      <${Tiles}>
        <${Tile} name="Predictions" value=${number(whole.predictions)}>${number(whole.answered)} have an outcome<//>
        ${whole.accuracy === null
          ? html`<${Tile} name="Estimated accuracy" value=${percent(whole.estimated_accuracy)}>not measured yet<//>`
          : html`<${Tile} name="Accuracy" value=${percent(whole.accuracy)}>on ${counted(whole.counted, "outcome")}<//>`}
        <${Tile} name="ECE" value=${percent(whole.class_ece ?? whole.ece)}>the mean gap between said and seen<//>
        <${Tile} name="Correction" value=${correction ? "In force" : "None"}>
          ${correction && `from ${counted(correction.outcomes, "outcome")}`}
        <//>
      <//>
      <${Card} title="Does 90% still mean nine in ten?">
        <${Switch} label="Period" choices=${PERIODS} value=${period} onValue=${setPeriod} />
        <div class="halves">
          <${Chart}
            label="Expected against observed, by period"
            lines=${shares(found)}
            xText=${(time) => new Date(time).toISOString().slice(0, 10)}
            yText=${percent}
          />
          <${Chart}
            label="Observed against stated probability"
            lines=${[{ name: "Perfect", points: bins("expected") }, { name: "Observed", points: bins("observed") }]}
            xText=${percent}
            yText=${percent}
            xTitle="Stated probability"
          />
        </div>
        <${Table}
          label="Periods"
          columns=${[["From", (row) => row.start], ...figureColumns(found)]}
          items=${found.periods.toReversed()}
          first=${FIRST_ROWS}
        />
      <//>
      ${found.columns.length > 0 && html`
        <${Card} title="Segments">
          ${worst && html`<p>Furthest from what was expected is ${segmentOf(worst)}.</p>`}
          <div class="row">
            <${Field} label="Divide by">
              <${Select} choices=${[[undefined, "Choose…"], ...found.columns]} value=${by} onValue=${setBy} />
            <//>
          </div>
          ${found.segments.length > 0 && html`
            <${Table}
              label="Segments"
              columns=${[["Segment", segmentOf], ...figureColumns(found)]}
              items=${found.segments}
            />
          `}
        <//>
      `}
    `;
  }

  return html`<${Loaded} state=${monitor}>${draw}<//>`;
}
