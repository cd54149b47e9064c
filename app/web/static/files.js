// Handing files to the user.

import { apiKey, blob } from "./api.js";
import { h } from "./dom.js";

const PLAIN_NUMBER = /^[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?$/;

export function save(content, name) {
  const href = URL.createObjectURL(content);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** A link cannot carry the key. Without one, a large file can stream to disk and stay out of memory. */
export async function download(url, name, { large = false } = {}) {
  if (large && !apiKey.get()) h("a", { href: url, download: name }).click();
  else save(await blob(url), name);
}

/** A CSV of `id, label`, with formulas disarmed as in the server's downloads. */
export function labelFile(labels) {
  const disarmed = (text) => (/^[=+\-@\t\r]/.test(text) && !PLAIN_NUMBER.test(text) ? `'${text}` : text);
  const rows = [...labels].map((row) => row.map((text) => `"${disarmed(text).replaceAll('"', '""')}"`).join(","));
  return new File([["id,label", ...rows, ""].join("\n")], "labels.csv", { type: "text/csv" });
}
