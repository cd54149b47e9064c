// Whom to act on: the nodes of one class by their expected value, with reasons.

import { path, withQuery } from "../../lib/api.js";
import { amount, counted, number, percent } from "../../lib/format.js";
import { html } from "../../lib/html.js";
import { useGet } from "../../lib/loading.js";
import { Download } from "../../widgets/actions.js";
import { Chart } from "../../widgets/chart.js";
import { Loaded } from "../../widgets/feedback.js";
import { Check, Field, Input, Select } from "../../widgets/form.js";
import { Card, Lines, noted, Tile, Tiles } from "../../widgets/layout.js";
import { useFilters } from "../../widgets/search.js";
import { Table } from "../../widgets/table.js";
import { fileName, nodeLink } from "../job/names.js";

const [SETTLE_MS, SHOWN, REASONS, MOST_EXPLAINED] = [400, 15, 3, 10_000];
const MEASURED = { test: "As the test labels measure it", audit: "As the audit measures it" };

const rarest = (classes) => classes.reduce((least, row) => (row.labelled < least.labelled ? row : least)).name;

export function WorklistTab({ job, report, query }) {
  const { filters, bind } = useFilters(query);
  const name = filters.class ?? report.headline?.class_name ?? rarest(report.classes);
  const [gain, cost, capacity] = ["gain", "cost", "capacity"].map((term) => filters[term]?.trim() || null);
  const [terms, url] = [{ class: name, gain, cost, capacity }, path`jobs/${job.id}/worklist`];
  const reasons = job.scores_id === null ? REASONS : 0;
  const curve = useGet(`${url}/curve`, terms, { keep: true, delay: SETTLE_MS });
  const start = { ...terms, capacity: Math.min(capacity ?? SHOWN, SHOWN), reasons, format: "json" };
  const first = useGet(curve.isCurrent && curve.data && url, start);

  function summary({ nodes, expected_value: value, points, measured_on: measuredOn }) {
    const line = (title, field) => ({ name: title, points: points.map((point) => [point.nodes, point[field]]) });
    const canExplain = reasons > 0 && nodes <= MOST_EXPLAINED;
    const file = withQuery(url, { ...terms, reasons: canExplain && filters.reasons ? reasons : null });
    return html`
      <div class="halves" aria-busy=${!curve.isCurrent} inert=${!curve.isCurrent}>
        <${Chart}
          label="The value of working down the list"
          lines=${[line("Expected", "expected_value"), line(MEASURED[measuredOn], "measured_value")]}
          xText=${number}
          yText=${amount}
          xTitle="Nodes worked, best first"
        />
        <div class="stack">
          <${Tiles}>
            <${Tile} name="Worth working" value=${number(nodes)} />
            <${Tile} name=${gain || cost ? "Expected value" : "Expected hits"} value=${amount(value)} />
          <//>
          ${canExplain && html`<${Check} ...${bind("reasons")}>With reasons, which takes a moment for each row<//>`}
          <div class="row">
            <${Download} class="primary" url=${file} name=${fileName(job, "worklist.csv")}>
              Download ${counted(nodes, "row")}
            <//>
          </div>
        </div>
      </div>
    `;
  }

  const why = (row) => [1, 2, 3].map((k) => row[`reason_${k}`]).filter(Boolean);
  const node = (row) => noted(html`${row.rank}. ${nodeLink(job, row.id)}`, row.answer && `found to be ${row.answer}`);
  const columns = [
    ["Node", node, "node"],
    reasons > 0 && ["Why", (row) => html`<${Lines} of=${why(row)} />`],
    ["Score", (row) => percent(row.score), "number"],
    (gain || cost) && ["Expected value", (row) => amount(row.expected_value), "number"],
  ];
  const hint = "A number, or a column of numbers.";
  return html`
    <${Card} title="Whom to act on">
      <div class="fields">
        <${Field} label="Class">
          <${Select} choices=${report.classes.map((row) => row.name)} ...${bind("class")} value=${name} />
        <//>
        <${Field} label="Gain from a hit" hint=${hint}><${Input} placeholder="1" ...${bind("gain")} /><//>
        <${Field} label="Cost of working a node" hint=${hint}><${Input} placeholder="0" ...${bind("cost")} /><//>
        <${Field} label="Room for"><${Input} type="number" min="1" placeholder="All" ...${bind("capacity")} /><//>
      </div>
      <${Loaded} state=${curve}>${summary}<//>
    <//>
    <${Loaded} state=${first}>
      ${(page) =>
        page?.items.length > 0 &&
        html`
          <${Card} title="The start of the list">
            <${Table} label="Worklist" columns=${columns} items=${page.items} />
          <//>
        `}
    <//>
  `;
}
