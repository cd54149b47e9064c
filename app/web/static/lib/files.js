// Handing files to the user.

import { blob, send } from "./api.js";
import { apiKey } from "./key.js";

const follow = (href, download) => Object.assign(document.createElement("a"), { href, download }).click();

/** Save what a route gives. A `large` file streams to disk through a link, unless it needs the key. */
export async function download(url, name, { large = false } = {}) {
  if (large && !apiKey.value) {
    // A link fails in silence, so first see that the download starts.
    await (await send(url)).body.cancel();
    if (!apiKey.value) return follow(url, name);
  }
  const href = URL.createObjectURL(await blob(url));
  follow(href, name);
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
