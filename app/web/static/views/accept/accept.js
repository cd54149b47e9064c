// How many nodes can be accepted without a look, and whether that is proven.

import { path } from "../../lib/api.js";
import { level, number, percent } from "../../lib/format.js";
import { html, useEffect, useLayoutEffect, useState } from "../../lib/html.js";
import { useGet } from "../../lib/loading.js";
import { noteQuery } from "../../lib/route.js";
import { Loaded } from "../../widgets/feedback.js";
import { Check, Field, Select, Switch } from "../../widgets/form.js";
import { Badge, Card } from "../../widgets/layout.js";
import { Table } from "../../widgets/table.js";
import { AuditChoice } from "../audit/choice.js";
import { claimOf, keepClaim } from "./claim.js";
import { Curve } from "./curve.js";
import { Threshold } from "./threshold.js";

const SETTLE_MS = 120;
const MEASURES = [
  ["precision", "Precision"],
  ["recall", "Recall"],
];

export function AcceptTab({ job, report, query }) {
  const [claim, setClaim] = useState(() => claimOf(job, report, query));
  const [inStages, setInStages] = useState(false);
  const parameters = { ...claim, audit_id: query.audit };
  const found = useGet(
    path`jobs/${job.id}/threshold`,
    { ...parameters, stages: inStages ? 2 : null },
    { keep: true, delay: SETTLE_MS },
  );
  const { curve, options, pool } = report.acceptance;

  useLayoutEffect(() => setClaim(claimOf(job, report, query)), [query]);
  useEffect(() => {
    keepClaim(job, claim);
    const timer = setTimeout(() => noteQuery({ ...claim, audit: query.audit }), SETTLE_MS);
    return () => clearTimeout(timer);
  }, [claim]);

  const answer = (threshold) => html`
    <div
      class=${claim.class === undefined ? "halves" : "stack"}
      aria-busy=${!found.isCurrent}
      inert=${!found.isCurrent}
    >
      ${claim.class === undefined && threshold.class_name === null && curve.length > 0 && html`
        <${Curve} curve=${curve} found=${threshold} />
      `}
      <${Threshold} job=${job} found=${threshold} parameters=${parameters} onOutdated=${found.reload} />
    </div>
    ${threshold.next_audit && html`
      <${Check} value=${inStages} onValue=${setInStages}>Plan an audit that can be extended once if it falls short<//>
    `}
  `;
  return html`
    <${Card} title="How much can be accepted automatically?">
      <${ClaimFields} classes=${report.classes} claim=${claim} onClaim=${setClaim} />
      <${AuditChoice} job=${job} query=${{ ...claim, audit: query.audit }} />
      <${Loaded} state=${found}>${answer}<//>
      <small>${pool}</small>
    <//>
    ${options.length > 0 && html`
      <${Card} title="All classes, at other precisions"><${Options} of=${options} onClaim=${setClaim} /><//>
    `}
  `;
}

function ClaimFields({ classes, claim, onClaim }) {
  const measure = "recall" in claim ? "recall" : "precision";
  const wanted = claim[measure];
  const choices = [[undefined, "Every node, as its predicted class"], ...classes.map(({ name }) => name)];
  const chooseClass = (name) =>
    onClaim(name === undefined ? { precision: Math.max(wanted, 0.5) } : { ...claim, class: name });
  const slide = ({ target }) => onClaim({ ...claim, [measure]: Number(target.value) / 100 });
  const meaning =
    measure === "recall"
      ? `of all ${claim.class} nodes must be found`
      : `of the accepted nodes must be ${claim.class ?? "right"}`;
  return html`
    <div class="row bottom">
      <${Field} label="What to accept"><${Select} choices=${choices} value=${claim.class} onValue=${chooseClass} /><//>
      ${claim.class !== undefined && html`
        <${Switch}
          label="Measure"
          choices=${MEASURES}
          value=${measure}
          onValue=${(name) => onClaim({ class: claim.class, [name]: wanted })}
        />
      `}
    </div>
    <div>
      <${Field} label=${measure === "recall" ? "Recall wanted" : "Precision wanted"}>
        <input
          type="range"
          min=${claim.class === undefined ? 50 : 1}
          max="99.5"
          step="0.5"
          value=${100 * wanted}
          aria-valuetext=${level(wanted)}
          onInput=${slide}
        />
      <//>
      <p><span class="big">${level(wanted)}</span> ${meaning}.</p>
    </div>
  `;
}

function Options({ of, onClaim }) {
  const columns = [
    [
      "Precision",
      ({ precision }) =>
        html`<button type="button" class="link" onClick=${() => onClaim({ precision })}>${level(precision)}</button>`,
    ],
    ["Standing", (row) => html`<${Badge} tone=${row.tone}>${row.headline}<//>`],
    ["Accepted", (row) => number(row.accepted), "number"],
    ["Share", (row) => percent(row.coverage), "number"],
  ];
  return html`<${Table} label="Thresholds" columns=${columns} items=${of} />`;
}
