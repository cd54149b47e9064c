// Lists of jobs.

import { get, path } from "../api.js";
import { h } from "../dom.js";
import { jobTitle, shortId, when } from "../format.js";
import { badge, card, heading, paged, table } from "../widgets.js";

const TONES = { succeeded: "good", failed: "bad", cancelled: "warn" };
const names = new Map();

export const stateBadge = ({ state }) => badge(TONES[state] ?? "plain", state);

/** Graph id to name, for at least these jobs. A graph's name never changes. */
export async function graphNames(jobs) {
  const missing = new Set(jobs.map((job) => job.graph_id).filter((id) => !names.has(id)));
  await Promise.all([...missing].map(async (id) => names.set(id, (await get(path`graphs/${id}`)).name)));
  return names;
}

export function jobTable(jobs, graphs) {
  return table(
    "Jobs",
    [
      ["Job", (job) => [h("a", { href: path`#/jobs/${job.id}` }, jobTitle(job)), h("small", shortId(job.id))]],
      graphs && ["Graph", (job) => h("a", { href: path`#/graphs/${job.graph_id}` }, graphs.get(job.graph_id))],
      ["State", stateBadge],
      ["Submitted", (job) => when(job.created_at), "number", "optional"],
    ],
    jobs,
  );
}

export async function jobsView() {
  const none = h("p", "There are no jobs yet. ", h("a", { href: "#/" }, "Upload a graph"), " to start one.");
  const draw = async (jobs) => card(null, jobs.length ? jobTable(jobs, await graphNames(jobs)) : none);
  return [heading("Jobs"), await paged("jobs", {}, draw)];
}
