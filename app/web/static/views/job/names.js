// What jobs, their graphs and their nodes are called, and links to them.

import { get, path } from "../../lib/api.js";
import { graphTitle, shortId, when } from "../../lib/format.js";
import { html } from "../../lib/html.js";
import { Badge } from "../../widgets/layout.js";

const KINDS = { gerdq: "GERDQ job", calibrate: "Your model, calibrated", score: "Earlier model, applied" };
const USUAL = {
  preset: "default",
  backbone: "auto",
  reweighter: "gerdq",
  calibrator: "auto",
  labelling: "auto",
  seed: 0,
};
const STATE_TONES = { succeeded: "good", failed: "bad", cancelled: "warn" };
const graphNames = new Map();

export const isUnfinished = ({ state }) => state === "queued" || state === "running";
export const stateBadge = ({ state }) => html`<${Badge} tone=${STATE_TONES[state]}>${state}<//>`;
export const nodeLink = (job, id) => html`<a href=${path`#/jobs/${job.id}/node/${id}`}>${id}</a>`;

/** Its name, or else the kind of job and what sets it apart from the default one. */
export function jobTitle({ name: given, kind, config }) {
  if (given) return given;
  const unusual = Object.keys(USUAL).filter((name) => name in config && config[name] !== USUAL[name]);
  const closed = config.open_world === false && (config.preset ?? "default") === "default";
  return [KINDS[kind], ...unusual.map((name) => `${name} ${config[name]}`), ...(closed ? ["closed world"] : [])].join(
    " · ",
  );
}

export const jobLink = (id, text = shortId(id)) => html`<a href=${path`#/jobs/${id}`}>${text}</a>`;

/** A download's name, which tells its job. */
export const fileName = (job, name) =>
  `${(job.name || job.graphName).replace(/[^\p{L}\p{N}]+/gu, "-").slice(0, 40)}-${shortId(job.id)}-${name}`;

export const forgetGraphName = (id) => graphNames.delete(id);

/** The jobs, each with its `graphName`. */
export async function withGraphNames(jobs) {
  const missing = new Set(jobs.map((job) => job.graph_id).filter((id) => !graphNames.has(id)));
  await Promise.all([...missing].map(async (id) => graphNames.set(id, graphTitle(await get(path`graphs/${id}`)))));
  return jobs.map((job) => ({ ...job, graphName: graphNames.get(job.graph_id) }));
}

export const finishedJobs = async () => withGraphNames((await get("jobs", { state: "succeeded", limit: 1000 })).items);

/** A job of `withGraphNames` as a choice in a menu. */
export const jobChoice = (job) => [
  job.id,
  `${shortId(job.id)} · ${job.graphName} · ${jobTitle(job)} · ${when(job.created_at)}`,
];
