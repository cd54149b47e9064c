// Running a job again with the answers that were given on it.

import { get, path, postOnce } from "../../lib/api.js";
import { go } from "../../lib/route.js";

/** The review's answers always go with it, if it has any. */
export async function runAgain(job, request = {}) {
  const { answers } = await get(path`jobs/${job.id}/review/labels`);
  const body = { review: Object.keys(answers).length > 0, ...request };
  go(path`#/jobs/${(await postOnce(path`jobs/${job.id}/rerun`, body)).id}`);
}
