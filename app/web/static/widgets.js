// Parts that several views share.

import { blob, get, path } from "./api.js";
import { fill, h } from "./dom.js";

let fields = 0;

export const card = (title, ...content) => h("section.card", title && h("h2", title), content);
export const heading = (text) => h("h1", { tabindex: -1 }, text);
export const notice = (tone, ...content) => h(`div.notice.${tone}`, content);
export const badge = (tone, text) => h(`span.badge.${tone}`, text);
export const bar = (share) => h("span.bar", { "--share": `${100 * share}%` });
export const list = (lines) =>
  h(
    "ul",
    lines.map((line) => h("li", line)),
  );
export const warnings = (lines) => lines.length > 0 && notice("warn", lines.length > 1 ? list(lines) : lines);
export const nodeLink = (job, id) => h("a", { href: path`#/jobs/${job.id}/node/${id}` }, id);
export const scrolling = (label, ...content) => h("div.scroll", { role: "group", "aria-label": label }, content);

export function go(hash) {
  if (location.hash === hash) dispatchEvent(new Event("hashchange"));
  else location.hash = hash;
}

/** Each tile is [name, value, detail], or false. */
export function tiles(...items) {
  const tile = ([name, value, detail]) => h("div", h("dt", name), h("dd", value, detail && h("small", detail)));
  return h("dl.tiles", items.filter(Boolean).map(tile));
}

/** Each column is [heading, cell of an item, classes], or false. */
export function table(label, columns, items) {
  const cells = (tag, attributes, content) =>
    columns.filter(Boolean).map((column) => h([tag, ...column.slice(2)].join("."), attributes, content(column)));
  const head = h(
    "thead",
    h(
      "tr",
      cells("th", { scope: "col" }, ([name]) => name),
    ),
  );
  const rows = items.map((item) =>
    h(
      "tr",
      cells("td", {}, ([, cell]) => cell(item)),
    ),
  );
  return scrolling(label, h("table", head, h("tbody", rows)));
}

export function field(label, control, hint) {
  control.id = `field-${++fields}`;
  if (hint) control.setAttribute("aria-describedby", `${control.id}-hint`);
  return h(
    "div.field",
    h("label", { for: control.id }, label),
    control,
    hint && h("small", { id: `${control.id}-hint` }, hint),
  );
}

/** Each choice is [value, wording], or one string for both. */
export function select(attributes, choices, chosen) {
  const pairs = choices.map((choice) => (Array.isArray(choice) ? choice : [choice, choice]));
  return h(
    "select",
    attributes,
    pairs.map(([value, text]) => h("option", { value, selected: value === chosen }, text)),
  );
}

/** A place for errors. `alert.run(work)` makes a handler that runs one call at a time, and shows its failure there. */
export function alertBox() {
  const box = h("div", { role: "alert" });
  box.run = (work) => async (event) => {
    event.preventDefault();
    const control = event.submitter ?? event.currentTarget;
    if (control.ariaBusy === "true") return;
    control.ariaBusy = "true";
    fill(box);
    try {
      await work(event);
    } catch (error) {
      fill(box, notice("bad", error.message)).scrollIntoView({ block: "nearest" });
    } finally {
      control.ariaBusy = null;
    }
  };
  return box;
}

export const button = (text, onclick, style = "plain") => h(`button.${style}`, { type: "button", onclick }, text);

/** A list route, drawn by `draw(items, reply)`, with a button for its next page. */
export async function paged(url, query, draw) {
  const [box, alert, items] = [h("div.stack"), alertBox(), []];
  async function load(cursor) {
    const reply = await get(url, { limit: 25, ...query, cursor });
    items.push(...reply.items);
    const more = h("button", { "data-key": "more", onclick: alert.run(() => load(reply.next_cursor)) }, "Show more");
    return fill(box, await draw(items, reply), reply.next_cursor && h("div", more), alert);
  }
  return load();
}

export function plot(job, name, description) {
  const frame = h("div.scroll.plot");
  blob(path`jobs/${job.id}/plots/${name}.png`).then(
    (png) => {
      const src = URL.createObjectURL(png);
      fill(frame, h("img", { src, alt: description, onload: () => URL.revokeObjectURL(src) }));
    },
    (error) => frame.replaceWith(notice("bad", error.message)),
  );
  return frame;
}
