// How a named model is watched.

import { patch, path } from "../../lib/api.js";
import { html, useState } from "../../lib/html.js";
import { useGet } from "../../lib/loading.js";
import { Form } from "../../widgets/actions.js";
import { binder, Check, Field, Input, Select } from "../../widgets/form.js";

const sent = ([name, value]) => [name, value === "" ? null : name.endsWith("_days") ? Number(value) : value];

export function Settings({ url, model, onChange }) {
  // Only what was edited is sent: the reply shows a webhook's host alone.
  const [edited, setEdited] = useState({});
  const bind = binder({ ...model.settings, ...edited }, setEdited);
  const classes = useGet(path`jobs/${model.job_id}/report`).data?.classes.map(({ name }) => name) ?? [];

  async function save() {
    await patch(url, Object.fromEntries(Object.entries(edited).map(sent)));
    onChange();
  }

  const menu = (name, label, none) =>
    html`<${Field} label=${label}><${Select} choices=${[[null, none], ...classes]} ...${bind(name)} /><//>`;
  const input = (name, label, rest) => html`<${Field} label=${label}><${Input} ...${rest} ...${bind(name)} /><//>`;
  return html`
    <${Form} work=${save} submit="Save the settings">
      <${Check} ...${bind("follow")}>Correct the served probabilities by the outcomes<//>
      <div class="fields">
        ${menu("positive_class", "The class that matters", "The rarer of two")}
        ${input("value_column", "Column of amounts", { placeholder: "None" })}
        ${menu("default_class", "If nothing is heard, the outcome is", "Left open")}
        ${input("default_after_days", "After how many days", { type: "number", min: 0 })}
        ${input("retention_days", "Days to keep predictions", { type: "number", min: 0, placeholder: "All" })}
        ${input("webhook", "Send alerts to", { type: "url", placeholder: "https://…" })}
      </div>
    <//>
  `;
}
