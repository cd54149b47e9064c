// Drawing an audit.

import { path, post } from "../../lib/api.js";
import { html, useState } from "../../lib/html.js";
import { go } from "../../lib/route.js";
import { Form } from "../../widgets/actions.js";
import { binder, Field, Input, Select } from "../../widgets/form.js";
import { Card } from "../../widgets/layout.js";

const MOST_NODES = 100_000;

export async function drawAudit(job, plan) {
  const audit = await post(path`jobs/${job.id}/audits`, plan);
  go(path`#/jobs/${job.id}/audit/${audit.id}`);
}

export function DrawCard({ job, report }) {
  const [plan, setPlan] = useState({ size: "200", least: "0" });
  const bind = binder(plan, setPlan);
  const draw = () =>
    drawAudit(job, {
      size: Number(plan.size),
      min_confidence: Number(plan.least),
      class: plan.class,
      extend_to: plan.later ? [Number(plan.later)] : undefined,
    });
  const classes = [[undefined, "Every class"], ...report.classes.map(({ name }) => name)];
  return html`
    <${Card} title="Draw an audit">
      <p class="muted">
        An audit is a random sample of nodes that you label yourself. It can prove the precision or recall of a
        threshold. <a href=${path`#/jobs/${job.id}/accept`}>Accept</a> suggests one for the claim that you want to
        prove.
      </p>
      <${Form} work=${draw} submit="Draw audit">
        <div class="fields">
          <${Field} label="Nodes to label">
            <${Input} type="number" min="1" max=${MOST_NODES} required ...${bind("size")} />
          <//>
          <${Field}
            label=${plan.class === undefined ? "Least confidence" : "Least probability of the class"}
            hint="The audit speaks only for the nodes above it."
          >
            <${Input} type="number" min="0" max="1" step="any" required ...${bind("least")} />
          <//>
          <${Field} label="For"><${Select} choices=${classes} ...${bind("class")} /><//>
          <${Field}
            label="May be extended to"
            hint="A larger size, in case it falls short. This must be said now, and makes each stage a little stricter."
          >
            <${Input}
              type="number"
              min=${Number(plan.size) + 1}
              max=${MOST_NODES}
              placeholder="No extension"
              ...${bind("later")}
            />
          <//>
        </div>
      <//>
    <//>
  `;
}
