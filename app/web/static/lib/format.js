// Numbers and times in words.

const NONE = "–";

export const number = (value) => value.toLocaleString("en");
export const counted = (count, noun, plural = `${noun}s`) => `${number(count)} ${count === 1 ? noun : plural}`;
export const decimal = (value, digits = 3) => value?.toFixed(digits) ?? NONE;
export const level = (share) => `${Number((100 * share).toFixed(4))}%`;
export const span = ([low, high]) => `${percent(low)} to ${percent(high)}`;
export const when = (time) => new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
export const shortId = (id) => id.slice(0, 6);
export const signed = (share) => `${share < 0 ? "−" : "+"}${Math.abs(100 * share).toFixed(1)}`;
export const amount = (value) => value?.toLocaleString("en", { maximumFractionDigits: value > 100 ? 0 : 1 }) ?? NONE;
export const day = (time) => time.slice(0, 10);
export const graphTitle = ({ name, version, id }) =>
  version > 1 ? `${name}, version ${version} (${shortId(id)})` : name;
export const capitalised = (text) => text.replace(/^./, (first) => first.toUpperCase());

/** Only exactly none reads as 0%, and only exactly all as 100%. */
export function percent(share) {
  if (share === null || share === undefined) return NONE;
  if (share === 0 || share === 1) return level(share);
  return share < 0.0005 ? "<0.1%" : share >= 0.9995 ? ">99.9%" : `${(100 * share).toFixed(1)}%`;
}

export function bytes(count) {
  const step = Math.min(3, Math.floor(Math.log10(Math.max(count, 1)) / 3));
  return `${Number((count / 1000 ** step).toPrecision(3))} ${["B", "kB", "MB", "GB"][step]}`;
}
