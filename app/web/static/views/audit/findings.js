// What an answered audit found.

import { get, path } from "../../lib/api.js";
import { number, percent, span } from "../../lib/format.js";
import { html } from "../../lib/html.js";
import { useLoad } from "../../lib/loading.js";
import { Loaded } from "../../widgets/feedback.js";
import { Tile, Tiles } from "../../widgets/layout.js";
import { Verdicts } from "../../widgets/verdicts.js";

export function Findings({ job, audit }) {
  const load = () => get(path`jobs/${job.id}/report`, { audit_id: audit.id });
  const report = useLoad(load, [audit.answered_at], { keep: true });
  function draw(data) {
    if (!data.audit) return null;
    const { n, metrics } = data.audit;
    return html`
      <${Tiles}>
        <${Tile} name="Predictions that were right" value=${percent(metrics.accuracy)}>
          ${span(metrics.accuracy_interval)}
        <//>
        <${Tile} name="The job expected" value=${percent(metrics.confidence)} />
        <${Tile} name="Of no known class" value=${number(metrics.unknown)}>of ${number(n)}<//>
      <//>
      <${Verdicts} report=${data} topics=${["audit"]} />
    `;
  }
  return html`<${Loaded} state=${report}>${draw}<//>`;
}
