// One node among its neighbours.

import { path } from "../../lib/api.js";
import { counted, decimal, percent } from "../../lib/format.js";
import { html, useLayoutEffect, useState } from "../../lib/html.js";
import { useGet, usePages } from "../../lib/loading.js";
import { go } from "../../lib/route.js";
import { Loaded, Notice } from "../../widgets/feedback.js";
import { Field, Input } from "../../widgets/form.js";
import { Bar, Card, noted, Tile, Tiles } from "../../widgets/layout.js";
import { More, Table } from "../../widgets/table.js";
import { nodeLink } from "../job/names.js";
import { Attributes, Glimpse } from "../labelling/item.js";
import { Picture } from "./picture.js";
import { ReasonsCard } from "./reasons.js";

const FIRST_CLASSES = 5;
const PROBABILITIES = [
  ["Class", ([name, share]) => html`${name}<${Bar} share=${share} />`],
  ["Probability", ([, share]) => percent(share), "number"],
];

const words = (text) => html`<span class="name">${text}</span>`;

export function NodeTab({ job, report, detail: id }) {
  const [typed, setTyped] = useState(id);
  useLayoutEffect(() => setTyped(id), [id]);
  function onSubmit(event) {
    event.preventDefault();
    go(path`#/jobs/${job.id}/node/${typed}`);
  }
  return html`
    <form class="row bottom" onSubmit=${onSubmit}>
      <${Field} label="Node id">
        <${Input} required autocapitalize="off" spellcheck=${false} value=${typed} onValue=${setTyped} />
      <//>
      <button>Show node</button>
    </form>
    ${id ? html`<${Node} key=${id} job=${job} report=${report} id=${id} />` : html`<${Suggestions} job=${job} />`}
  `;
}

function Suggestions({ job }) {
  const queue = useGet(path`jobs/${job.id}/review-queue`, { limit: 6 });
  const draw = ({ items }) =>
    items.length > 0 &&
    html`<div class="row"><span class="muted">Worth a look:</span>${items.map(({ id }) => nodeLink(job, id))}</div>`;
  return html`<${Loaded} state=${queue}>${draw}<//>`;
}

function Node({ job, report, id }) {
  const pages = usePages(path`jobs/${job.id}/node`, { id, by: "relevance" }, { list: "neighbours" });
  const [className, setClassName] = useState();
  const classes = report.classes.map(({ name }) => name);
  const canExplain = pages.data?.target && job.scores_id === null;
  const explanation = useGet(canExplain && path`jobs/${job.id}/explanation`, { id, class: className });
  const reasons = explanation.data?.reasons.filter(({ kind }) => kind === "neighbour").map(({ name }) => name) ?? [];
  const likeliest = (probs) => Object.entries(probs).toSorted((a, b) => b[1] - a[1]);
  const draw = (node) => html`
    <${Prediction} node=${node} />
    ${node.target && html`
      <${ReasonsCard} ...${{ job, node, classes, explanation, className }} onClass=${setClassName} />
    `}
    <div class="halves">
      <${Card} title="${node.id} and its ${counted(node.degree, "neighbour")}">
        <${Picture} job=${job} node=${node} classes=${classes} reasons=${reasons} />
      <//>
      <div class="stack">
        <${Card} title="Its columns"><${Attributes} of=${node.attributes} /><//>
        ${node.target && html`
          <${Card} title="If it is of a known class">
            <${Table} label="Classes" columns=${PROBABILITIES} items=${likeliest(node.probs)} first=${FIRST_CLASSES} />
          <//>
        `}
      </div>
    </div>
    ${node.degree > 0 && html`
      <${Card} title="Neighbours, those that matter first">
        <${Neighbours} job=${job} node=${node} /><${More} pages=${pages} />
      <//>
    `}
  `;
  return html`<${Loaded} state=${pages}>${draw}<//>`;
}

function Prediction({ node }) {
  if (!node.target) return html`<p>Nodes of the type “${node.type}” get no class. They only pass information on.</p>`;
  return html`
    ${node.label !== null && node.label !== node.predicted && html`
      <${Notice} tone="bad">This node is labelled ${node.label}, but the model predicts ${node.predicted}.<//>
    `}
    <${Tiles}>
      <${Tile} name="Predicted" value=${words(node.predicted)} />
      <${Tile} name="Confidence" value=${percent(node.confidence)}>that the prediction is right<//>
      ${node.p_unknown_estimated
        ? html`<${Tile} name="Unknown" value=${percent(node.p_unknown)}>that it is of no known class<//>`
        : html`<${Tile} name="Unknown" value=${words("Not estimated")} />`}
      ${node.label !== null && html`<${Tile} name="Given label" value=${words(node.label)} />`}
    <//>
  `;
}

function Neighbours({ job, node }) {
  const share = (name) => (each) => each.predicted !== "" && percent(each[name]);
  const columns = [
    ["Node", (each) => html`${nodeLink(job, each.id)}<${Glimpse} of=${each} />`],
    ["Predicted", (each) => noted(each.predicted, each.label !== null && `labelled ${each.label}`)],
    ["Confidence", share("confidence"), "number"],
    node.p_unknown_estimated && ["Unknown", share("p_unknown"), "number"],
    ["Multiplier", (each) => decimal(each.multiplier), "number"],
    ["Weight", (each) => Number(each.weight.toPrecision(3)), "number"],
  ];
  return html`<${Table} label="Neighbours" columns=${columns} items=${node.neighbours} />`;
}
