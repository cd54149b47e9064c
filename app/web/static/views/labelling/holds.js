// Holding the next few nodes, so that people who label at the same time each get others.

import { path, post, randomName } from "../../lib/api.js";
import { useLoad } from "../../lib/loading.js";

const [MOST_OFFERED, RENEW_MS, STORED] = [200, 45_000, "gerdq.holder"];

function holder() {
  if (!sessionStorage.getItem(STORED)) sessionStorage.setItem(STORED, randomName());
  return sessionStorage.getItem(STORED);
}

/** Hold the first free ones of the `open` nodes. Gives those that others hold, once the server has first been asked. */
export function useTaken(job, open) {
  const nodes = open.slice(0, MOST_OFFERED);
  // Labelling goes on without holds, as when the server is away or the key may only read.
  const hold = () => post(path`jobs/${job.id}/holds`, { holder: holder(), nodes }).catch(() => ({ taken: [] }));
  return useLoad(hold, [nodes[0], open.length], { keep: true, again: () => RENEW_MS }).data?.taken;
}
