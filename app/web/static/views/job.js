// One job: its progress, and then its results, each under a tab.

import { get, path, post, remove } from "../api.js";
import { fill, h } from "../dom.js";
import { jobTitle, shortId, when } from "../format.js";
import { alertBox, button, card, go, heading, notice } from "../widgets.js";
import { acceptTab } from "./accept.js";
import { auditTab } from "./audit.js";
import { compareTab } from "./compare.js";
import { downloadTab } from "./download.js";
import { graphNames, stateBadge } from "./jobs.js";
import { nodeTab } from "./node.js";
import { reportTab } from "./report.js";
import { reviewTab } from "./review.js";

const TABS = new Map([
  ["report", ["Report", reportTab]],
  ["accept", ["Accept", acceptTab]],
  ["review", ["Review", reviewTab]],
  ["audit", ["Audit", auditTab]],
  ["node", ["Node", nodeTab]],
  ["compare", ["Compare", compareTab]],
  ["download", ["Download", downloadTab]],
]);
const POLL_MS = 600;

const isUnfinished = ({ state }) => state === "queued" || state === "running";

export async function jobView(id, [tab, detail], signal) {
  const job = await get(path`jobs/${id}`);
  const graph = h("a", { href: path`#/graphs/${job.graph_id}` }, (await graphNames([job])).get(job.graph_id));
  const [state, alert] = [h("span", stateBadge(job)), alertBox()];
  const deleteJob = alert.run(async () => {
    if (!confirm("Delete this job, with its results and audits?")) return;
    await remove(path`jobs/${id}`);
    go(path`#/graphs/${job.graph_id}`);
  });
  const cancel = alert.run(() => post(path`jobs/${id}/cancel`));
  return [
    h(
      "div.row.apart",
      h(
        "div",
        h("div.row", heading(jobTitle(job)), state),
        h("small", graph, ` · ${when(job.created_at)} · ${shortId(id)}`),
      ),
      isUnfinished(job) && button("Cancel job", cancel, "danger"),
    ),
    isUnfinished(job)
      ? progressCard(job, state, signal)
      : job.state === "succeeded"
        ? await results(job, TABS.has(tab) ? tab : "report", detail)
        : card(
            null,
            notice(job.error ? "bad" : "warn", job.error ?? "The job was cancelled."),
            h("a", { href: graph.hash }, "Start another job on this graph"),
          ),
    !isUnfinished(job) && h("div.row.end", button("Delete job", deleteJob, "link.danger")),
    alert,
  ];
}

async function results(job, shown, detail) {
  const link = ([name, [title]]) =>
    h(
      "a",
      { href: path`#/jobs/${job.id}/${name}`, "data-key": `tab-${name}`, "aria-current": name === shown && "page" },
      title,
    );
  const report = await get(path`jobs/${job.id}/report`);
  return [
    h("nav.tabs", { "aria-label": "Results" }, [...TABS].map(link)),
    await TABS.get(shown)[1](job, report, detail),
  ];
}

function progressCard(first, state, signal) {
  const [stage, share, trouble] = [h("strong", { role: "status" }), h("span.muted"), h("div", { role: "alert" })];
  const progress = h("progress", { "aria-label": "Progress" });
  function show(job) {
    const words =
      job.state === "queued" ? "Waiting for a worker" : job.progress.stage.replace(/^./, (c) => c.toUpperCase());
    if (stage.textContent !== words) stage.textContent = words;
    if (job.progress.fraction) progress.value = job.progress.fraction;
    fill(share, `${Math.floor(100 * job.progress.fraction)}%`);
    fill(state, stateBadge(job));
    document.title = `${share.textContent} ${jobTitle(job)}`;
  }
  async function poll() {
    const job = await get(path`jobs/${first.id}`).catch((error) => error);
    if (signal.aborted) return;
    if (job instanceof Error && (job.status === 0 || job.status >= 500)) {
      if (!trouble.firstChild) fill(trouble, notice("warn", "The server does not answer. Trying again…"));
    } else if (job instanceof Error || !isUnfinished(job)) {
      return go(location.hash);
    } else {
      fill(trouble);
      show(job);
    }
    setTimeout(poll, POLL_MS);
  }
  show(first);
  setTimeout(poll, POLL_MS);
  return card(
    null,
    h("div.row.apart", stage, share),
    progress,
    h("small", "You can close this page: the job goes on."),
    trouble,
  );
}
