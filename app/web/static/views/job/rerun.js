// Running a job again with the answers that were given on it.

import { path, post } from "../../lib/api.js";
import { go } from "../../lib/route.js";

export async function runAgain(job, answers) {
  go(path`#/jobs/${(await post(path`jobs/${job.id}/rerun`, answers)).id}`);
}
