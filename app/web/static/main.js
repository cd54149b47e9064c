// Shows the view that the address names.

import { html, render, useErrorBoundary } from "./lib/html.js";
import { useRoute } from "./lib/route.js";
import { GraphView } from "./views/graph/graph.js";
import { HomeView } from "./views/home.js";
import { JobView } from "./views/job/job.js";
import { JobsView } from "./views/job/list.js";
import { ForgetKey, KeyDialog } from "./views/key.js";
import { ModelsView } from "./views/models/list.js";
import { ModelView } from "./views/models/model.js";
import { ignoreDoubleClicks } from "./widgets/actions.js";
import { Notice } from "./widgets/feedback.js";

function View({ segments: [section, id, tab, detail], query }) {
  const [crash] = useErrorBoundary(reportError);
  if (crash) return html`<${Notice} tone="bad">This view could not be drawn; reload the page. ${crash.message}<//>`;
  if (section === "graphs" && id) return html`<${GraphView} id=${id} />`;
  if (section === "jobs" && id) return html`<${JobView} id=${id} tab=${tab} detail=${detail} query=${query} />`;
  if (section === "models") return id ? html`<${ModelView} name=${id} />` : html`<${ModelsView} />`;
  return section === "jobs" ? html`<${JobsView} query=${query} />` : html`<${HomeView} query=${query} />`;
}

function Page() {
  const { segments, query } = useRoute();
  return html`
    <header class="top">
      <a class="brand" href="#/"><img src="static/icon.svg" alt="" width="26" height="26" />GERDQ</a>
      <nav aria-label="Site">
        <a href="#/">Graphs</a><a href="#/jobs">Jobs</a><a href="#/models">Models</a><${ForgetKey} />
      </nav>
    </header>
    <main class="stack"><${View} key=${segments.slice(0, 2).join("/")} segments=${segments} query=${query} /></main>
    <${KeyDialog} />
  `;
}

ignoreDoubleClicks();
render(html`<${Page} />`, document.querySelector("#page"));
