// A newer graph against the one that the model was fitted on.

import { number, percent } from "../../lib/format.js";
import { html } from "../../lib/html.js";
import { Card, Tile, Tiles } from "../../widgets/layout.js";
import { Table } from "../../widgets/table.js";

const COLUMNS = [
  ["Figure", ([name]) => name],
  ["Then", ([, before]) => percent(before), "number"],
  ["Now", ([, , after]) => percent(after), "number"],
];
const NEW_ALONE = ["New nodes alone", ([, , , alone]) => percent(alone), "number"];

export function DriftCard({ report: { drift, open_world: open } }) {
  if (!drift) return null;
  const rows = [
    ...(open.estimated
      ? [["Estimated to be unknown", drift.unknown_share_before, drift.unknown_share_after, drift.new?.unknown_share]]
      : []),
    ["Mean confidence", drift.mean_confidence_before, drift.mean_confidence_after, drift.new?.mean_confidence],
    ...Object.entries(drift.class_mix_before).map(([name, share]) => [
      `Share of ${name}`,
      share,
      drift.class_mix_after[name],
      drift.new?.class_mix[name],
    ]),
  ];
  return html`
    <${Card} title="What has changed since training">
      <${Tiles}>
        <${Tile} name="New nodes" value=${number(drift.new_nodes)} />
        <${Tile} name="Removed nodes" value=${number(drift.removed_nodes)} />
        <${Tile} name="Changed predictions" value=${number(drift.changed_predictions)} />
      <//>
      <${Table} label="Drift" columns=${drift.new ? [...COLUMNS, NEW_ALONE] : COLUMNS} items=${rows} />
    <//>
  `;
}
