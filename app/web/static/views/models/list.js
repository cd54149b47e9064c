// The names under which models are served.

import { path } from "../../lib/api.js";
import { counted, when } from "../../lib/format.js";
import { html } from "../../lib/html.js";
import { usePages } from "../../lib/loading.js";
import { Loaded } from "../../widgets/feedback.js";
import { Badge, Card, Heading } from "../../widgets/layout.js";
import { More, Table } from "../../widgets/table.js";
import { jobLink } from "../job/names.js";

const COLUMNS = [
  ["Name", ({ name }) => html`<a href=${path`#/models/${name}`}>${name}</a>`],
  ["Alerts", ({ alerts }) => (alerts ? html`<${Badge} tone="bad">${counted(alerts, "alert")}<//>` : "None")],
  ["Job", (model) => jobLink(model.job_id)],
  ["Version", (model) => model.version, "number"],
  ["Since", (model) => when(model.created_at), "number"],
];

export function ModelsView() {
  const models = usePages("models");
  const draw = ({ items }) =>
    items.length > 0
      ? html`<${Table} label="Models" columns=${COLUMNS} items=${items} /><${More} pages=${models} />`
      : html`<p>No model has a name yet. Open <a href="#/jobs">a finished job</a>, and choose “Serve this model”.</p>`;
  return html`<${Heading}>Models<//><${Card}><${Loaded} state=${models}>${draw}<//><//>`;
}
