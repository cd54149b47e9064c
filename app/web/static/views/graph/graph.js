// One graph: what it holds, its labels, its jobs, and starting another.

import { path, remove } from "../../lib/api.js";
import { graphTitle, when } from "../../lib/format.js";
import { html } from "../../lib/html.js";
import { useGet, usePages } from "../../lib/loading.js";
import { go } from "../../lib/route.js";
import { Action } from "../../widgets/actions.js";
import { Loaded, Warnings } from "../../widgets/feedback.js";
import { Card, Folded, Heading } from "../../widgets/layout.js";
import { More } from "../../widgets/table.js";
import { JobTable, useJobs } from "../job/list.js";
import { forgetGraphName } from "../job/names.js";
import { Renaming, Tags } from "../naming.js";
import { Columns } from "../upload/columns.js";
import { Diagram } from "../upload/diagram.js";
import { GraphFacts } from "./facts.js";
import { LabelsCard } from "./labels.js";
import { StartCard } from "./start.js";
import { VersionsCard } from "./versions.js";

export function GraphView({ id }) {
  const stored = useGet(path`graphs/${id}`);
  const labelSets = usePages(path`graphs/${id}/labels`, {}, { size: 1000 });
  const jobs = useJobs({ graph_id: id });
  function onLabels() {
    stored.reload();
    labelSets.reload();
  }
  function onRenamed() {
    forgetGraphName(id);
    stored.reload();
  }
  async function deleteGraph() {
    await remove(path`graphs/${id}`);
    go("#/");
  }
  const draw = ([graph, sets]) => html`
    <div><${Heading}>${graphTitle(graph)}<//><small>Uploaded ${when(graph.created_at)}</small></div>
    <${Tags} of=${graph.tags} />
    <${GraphFacts} graph=${graph} />
    <${Warnings} of=${graph.warnings} />
    <${StartCard} graph=${graph} labelSets=${sets} />
    ${jobs.data?.items.length > 0 && html`
      <${Card} title="Jobs on this graph"><${JobTable} jobs=${jobs.data.items} /><${More} pages=${jobs} /><//>
    `}
    <${LabelsCard} graph=${graph} sets=${sets} onChange=${onLabels} />
    <${VersionsCard} graph=${graph} />
    <${Card}>
      ${graph.tables.length > 0 && html`
        <${Folded} title="The tables and their links"><${Diagram} tables=${graph.tables} /><//>
      `}
      <${Folded} title="How the columns were read"><${Columns} columns=${graph.columns} /><//>
      <${Renaming} key=${id} url=${path`graphs/${id}`} item=${graph} onChange=${onRenamed} />
    <//>
    <div class="row end">
      <${Action}
        class="link danger"
        ask="Delete ${graphTitle(graph)}, with its labels, jobs and results?"
        work=${deleteGraph}
      >
        Delete graph
      <//>
    </div>
  `;
  const both = {
    data: stored.data && labelSets.data && [stored.data, labelSets.data.items],
    error: stored.error ?? labelSets.error,
  };
  return html`<${Loaded} state=${both}>${draw}<//>`;
}
