// Choosing the audit that a view's figures rest on. The address holds the choice.

import { path } from "../../lib/api.js";
import { when } from "../../lib/format.js";
import { html } from "../../lib/html.js";
import { useGet } from "../../lib/loading.js";
import { setQuery } from "../../lib/route.js";
import { Field, Select } from "../../widgets/form.js";

export function AuditChoice({ job, query, only = () => true }) {
  const { data } = useGet(path`jobs/${job.id}/audits`, { limit: 1000 });
  const audits = data?.items.filter((audit) => audit.id === query.audit || (audit.answered && only(audit))) ?? [];
  if (audits.length < (query.audit ? 1 : 2)) return null;
  const choices = audits.map((audit) => [audit.id, `${audit.description} · ${when(audit.created_at)}`]);
  return html`
    <${Field} label="Audit to go by">
      <${Select}
        choices=${[[undefined, "The newest that applies"], ...choices]}
        value=${query.audit}
        onValue=${(audit) => setQuery({ ...query, audit })}
      />
    <//>
  `;
}
