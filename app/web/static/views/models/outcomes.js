// Sending outcomes, and training on them.

import { get, path, post, upload, withQuery } from "../../lib/api.js";
import { counted, number } from "../../lib/format.js";
import { html, useState } from "../../lib/html.js";
import { go } from "../../lib/route.js";
import { Action, Form } from "../../widgets/actions.js";
import { Notice, Warnings } from "../../widgets/feedback.js";
import { Check, Field, FileInput } from "../../widgets/form.js";
import { Card } from "../../widgets/layout.js";

export function OutcomesCard({ url, model, onChange }) {
  const [file, setFile] = useState();
  const [takesNew, setTakesNew] = useState(false);
  const [taken, setTaken] = useState();

  async function send() {
    setTaken(undefined);
    setTaken(await upload(withQuery(`${url}/outcomes`, { accept_unrecognised: takesNew }), [["outcomes", file]]));
    onChange();
  }

  async function asLabels() {
    const { graph_id: id } = await get(path`jobs/${model.job_id}`);
    await post(`${url}/labels`, { graph_id: id });
    go(path`#/graphs/${id}`);
  }

  return html`
    <${Card} title="Outcomes">
      <${Form} work=${send} submit="Send the outcomes" disabled=${!file}>
        <${Field} label="What became of the nodes" hint="A table of id and label, with an optional time and known_at.">
          <${FileInput} onValue=${setFile} />
        <//>
        <${Check} value=${takesNew} onValue=${setTakesNew}>Take new labels as they are written<//>
      <//>
      ${taken && html`
        <div class="stack" role="status">
          <${Notice}>
            ${counted(taken.matched, "outcome")} matched a prediction, and ${number(taken.unmatched)} matched none.
          <//>
          <${Warnings} of=${taken.warnings} />
        </div>
      `}
      <div class="row"><${Action} class="link" work=${asLabels}>Add the outcomes to the graph's labels<//></div>
    <//>
  `;
}
