// One named model: how it does in service, its outcomes, its ledger and its history.

import { path, post, remove } from "../../lib/api.js";
import { when } from "../../lib/format.js";
import { html, useState } from "../../lib/html.js";
import { useGet, usePages } from "../../lib/loading.js";
import { go } from "../../lib/route.js";
import { Action } from "../../widgets/actions.js";
import { Loaded } from "../../widgets/feedback.js";
import { Card, Folded, Heading } from "../../widgets/layout.js";
import { More, Table } from "../../widgets/table.js";
import { jobLink } from "../job/names.js";
import { LedgerCard } from "./ledger.js";
import { Monitor } from "./monitor.js";
import { OutcomesCard } from "./outcomes.js";
import { Settings } from "./settings.js";

const HISTORY = [
  ["Job", (model) => jobLink(model.job_id)],
  ["Version", (model) => model.version, "number"],
  ["Since", (model) => when(model.created_at), "number"],
];

export function ModelView({ name }) {
  const url = path`models/${name}`;
  const [model, history] = [useGet(url), usePages(`${url}/history`)];
  const [round, setRound] = useState(0);

  function onChange() {
    model.reload();
    history.reload();
    setRound((count) => count + 1);
  }

  async function deleteName() {
    await remove(url);
    go("#/models");
  }

  const goBack = () => post(`${url}/roll-back`).then(onChange);
  const past = ({ items }) => html`
    <${Table} label="History" columns=${HISTORY} items=${items} /><${More} pages=${history} />
    ${items.some((each) => each.model_id !== items[0].model_id) && html`
      <div class="row">
        <${Action} ask="Serve the model before this one to all callers of ${name}?" work=${goBack}>
          Go back to the model before
        <//>
      </div>
    `}
  `;
  const draw = (found) => html`
    <div>
      <${Heading}>${name}<//>
      <small>Version ${found.version} · job ${jobLink(found.job_id)} · since ${when(found.created_at)}</small>
    </div>
    <${Monitor} url=${url} round=${round} />
    <${OutcomesCard} url=${url} model=${found} onChange=${onChange} />
    <${LedgerCard} key=${round} url=${url} name=${name} onChange=${onChange} />
    <${Card} title="History"><${Loaded} state=${history}>${past}<//><//>
    <${Card}><${Folded} title="Settings"><${Settings} url=${url} model=${found} onChange=${onChange} /><//><//>
    <div class="row end">
      <${Action} class="link danger" ask="Delete ${name}? Its callers get errors. Its ledger stays." work=${deleteName}>
        Delete name
      <//>
    </div>
  `;
  return html`<${Loaded} state=${model}>${draw}<//>`;
}
