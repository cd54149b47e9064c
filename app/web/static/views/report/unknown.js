// Nodes of no known class, and the groups among them.

import { path } from "../../lib/api.js";
import { number } from "../../lib/format.js";
import { html } from "../../lib/html.js";
import { Card } from "../../widgets/layout.js";
import { Table } from "../../widgets/table.js";
import { nodeLink } from "../job/names.js";

export function UnknownCard({ job, report: { open_world: open }, figure }) {
  const { clusters } = open;
  const allNodes = figure("all-nodes", "Accuracy against confidence over known and unknown nodes");
  if (!open.estimated && !allNodes) return null;
  const columns = [
    ["Group", (group) => `Group ${clusters.indexOf(group) + 1}`],
    ["Nodes", (group) => number(group.size), "number"],
    ["Most like", (group) => group.nearest_class],
    clusters.some(({ features }) => features.length) && ["Typical features", (group) => group.features.join(", ")],
    ["Examples", (group) => html`<div class="row">${group.examples.map((id) => nodeLink(job, id))}</div>`],
  ];
  return html`
    <${Card} title="Unknown nodes">
      <p class="muted">
        ${open.estimated
          ? "Unknown nodes that look just like known ones cannot be found, so the estimated share may be too low."
          : "This job did not look for unknown nodes."}
      </p>
      ${figure("unknown", "The distribution of the chance that a node is unknown")}
      ${clusters.length > 0 && html`
        <h3>Groups that may be new classes</h3>
        <${Table} label="Groups" columns=${columns} items=${clusters} />
        <a href=${path`#/jobs/${job.id}/review/likely_unknown`}>Look at them, and name the new class</a>
      `}
      ${allNodes}
    <//>
  `;
}
