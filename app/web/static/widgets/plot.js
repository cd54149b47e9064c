// A plot that the server draws. It is fetched by script, since an image's own request cannot carry the key.

import { blob, path, withQuery } from "../lib/api.js";
import { useIsNarrow } from "../lib/hooks.js";
import { html, useEffect } from "../lib/html.js";
import { useLoad } from "../lib/loading.js";
import { Notice } from "./feedback.js";

export function Plot({ job, name, description, audit }) {
  const url = withQuery(path`jobs/${job.id}/plots/${name}.png`, { narrow: useIsNarrow() || null, audit_id: audit });
  const load = async () => URL.createObjectURL(await blob(url));
  const { data: source, error, isCurrent } = useLoad(load, [url], { keep: true });
  useEffect(() => () => URL.revokeObjectURL(source), [source]);
  if (error) return html`<${Notice} tone="bad">${error.message}<//>`;
  return html`
    <div class="plot" aria-busy=${!isCurrent}>${source && html`<img src=${source} alt=${description} />`}</div>
  `;
}
