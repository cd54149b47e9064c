// The name and tags of a graph or job, and the names that point at a job's model.

import { get, patch, path, put } from "../lib/api.js";
import { shortId } from "../lib/format.js";
import { html, useState } from "../lib/html.js";
import { usePages } from "../lib/loading.js";
import { Form } from "../widgets/actions.js";
import { Field, Input } from "../widgets/form.js";
import { Badge, Folded } from "../widgets/layout.js";

export const Tags = ({ of }) =>
  of.length > 0 && html`<div class="row">${of.map((tag) => html`<${Badge}>${tag}<//>`)}</div>`;

export function Renaming({ url, item, onChange }) {
  const [name, setName] = useState(item.name);
  // Tags that were not edited are not sent, so one that holds a comma stays whole.
  const [text, setText] = useState();
  const tags = text?.split(",").map((tag) => tag.trim());
  const save = async () => onChange(await patch(url, { name, tags: tags?.filter(Boolean) }));
  return html`
    <${Folded} title="Name and tags">
      <${Form} work=${save} submit="Rename">
        <div class="fields">
          <${Field} label="Name"><${Input} maxlength="200" value=${name} onValue=${setName} /><//>
          <${Field} label="Tags" hint="Separated by commas.">
            <${Input} value=${text ?? item.tags.join(", ")} onValue=${setText} />
          <//>
        </div>
      <//>
    <//>
  `;
}

export const ModelNames = ({ job, open }) =>
  html`<${Folded} title="Serve this model" open=${open}><${Pointing} job=${job} /><//>`;

function Pointing({ job }) {
  const models = usePages("models", {}, { size: 1000 });
  const [name, setName] = useState("");
  const all = models.data?.items ?? [];
  async function point() {
    // Someone else may have moved the name since the list was read.
    const now = await get(path`models/${name}`).catch((error) => (error.status === 404 ? null : Promise.reject(error)));
    const moves = now && now.job_id !== job.id;
    if (moves && !confirm(`${name} now serves job ${shortId(now.job_id)}. Move its callers to this job?`)) return;
    await put(path`models/${name}`, { job_id: job.id, expected_job_id: now?.job_id ?? "" });
    models.reload();
  }
  const route = (each) => html`
    <p>
      It answers <code>POST /models/${each.name}/predict</code>. <a href=${path`#/models/${each.name}`}>Watch it</a>
    </p>
  `;
  return html`
    ${all.filter((each) => each.job_id === job.id).map(route)}
    <${Form} work=${point} submit="Point the name at this job" disabled=${!models.data}>
      <${Field} label="Served as" hint="Letters, digits, dots, dashes and underscores.">
        <${Input} required maxlength="100" pattern="[A-Za-z0-9][\\w.\\-]*" value=${name} onValue=${setName} />
      <//>
    <//>
  `;
}
