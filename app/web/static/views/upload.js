// Choosing files, seeing how they are read, and uploading them.

import { blob, path, upload } from "../api.js";
import { fill, h } from "../dom.js";
import { bytes } from "../format.js";
import { alertBox, button, card, field, go, notice, select, table, warnings } from "../widgets.js";
import { Columns } from "./columns.js";
import { graphTiles } from "./graph.js";

const PARTS = [
  ["nodes", "Nodes"],
  ["edges", "Edges"],
  ["labels", "Labels"],
  ["features", "Feature matrix"],
  ["graph", "Whole graph"],
];
// A check sends the files, so above this size it waits to be asked for.
const CHECKED_AT_ONCE = 100e6;

/** A first guess at what a file holds, from its name and first line. The user sees it, and can change it. */
async function guessPart(file, alone) {
  const name = file.name.toLowerCase().replace(/\.gz$/, "");
  const [header] = (
    await file
      .slice(0, 500)
      .text()
      .catch(() => "")
  )
    .toLowerCase()
    .split("\n");
  if (/\.(graphml|gml)$/.test(name)) return "graph";
  if (/\.npz$/.test(name)) return alone ? "graph" : "features";
  if (/\.npy$/.test(name) || (/\.mtx$/.test(name) && /feat|attr/.test(name))) return "features";
  if (/edge|\.cites$|\.mtx$|(\b|_)(rels?|relationships?|links?)(\b|_)/.test(name)) return "edges";
  if (/label/.test(name) && !alone) return "labels";
  if (/node|vert|\.content$/.test(name)) return "nodes";
  return alone || /(source|src|from|_start|start_id).*(target|dst|to|_end|end_id)/.test(header) ? "edges" : "nodes";
}

function dropZone(add, example, signal) {
  const input = h("input", { type: "file", multiple: true, hidden: true, onchange: () => take(input.files) });
  const zone = h(
    "div.drop",
    h("strong", "Drop a node table and an edge table here"),
    h("small", "CSV, Parquet, Excel or JSON Lines; or one GraphML, GML or .npz file"),
    button("Choose files", () => input.click()),
    input,
    example,
  );
  function take(files) {
    add([...files]);
    input.value = "";
  }
  // The whole window takes the drop: a near miss would otherwise open the file in place of the page.
  for (const type of ["dragover", "dragleave", "drop"]) {
    addEventListener(
      type,
      (event) => {
        if (!event.dataTransfer.types.includes("Files")) return;
        event.preventDefault();
        zone.classList.toggle("over", type === "dragover");
        if (type === "drop") take(event.dataTransfer.files);
      },
      { signal },
    );
  }
  return zone;
}

export function uploadCard(signal) {
  let chosen = [];
  let checking;
  const [files, outcome, alert] = [h("div.stack"), h("div.stack", { "aria-live": "polite" }), alertBox()];
  const [name, progress] = [h("input", { maxlength: 200 }), h("progress", { hidden: true, "aria-label": "Upload" })];
  const columns = new Columns(changed);
  const example = button(
    "or try an example",
    async () => {
      const fetched = async (file) => new File([await blob(`static/example/${file}`)], file);
      name.value = "Example";
      add(await Promise.all(["nodes.csv", "edges.csv"].map(fetched)));
      zone.querySelector("button").focus();
    },
    "link",
  );
  const zone = dropZone(add, example, signal);
  const send = h("button.primary", { onclick: alert.run(store) }, "Upload graph");
  const rest = h(
    "div.stack",
    { hidden: true },
    files,
    outcome,
    columns.element,
    h("div.row.bottom", field("Name", name), send),
    progress,
    alert,
  );

  const form = () => [...chosen.map(({ part, file }) => [part, file]), ["options", JSON.stringify(columns.options)]];

  async function add(added) {
    chosen = chosen.filter(({ file }) => !added.some((other) => other.name === file.name));
    const alone = chosen.length + added.length === 1;
    chosen.push(...(await Promise.all(added.map(async (file) => ({ file, part: await guessPart(file, alone) })))));
    changed();
  }

  function changed() {
    checking?.abort();
    rest.hidden = !chosen.length;
    example.hidden = !rest.hidden;
    zone.classList.toggle("filled", !rest.hidden);
    name.placeholder = (chosen.find(({ part }) => part === "nodes") ?? chosen[0])?.file.name ?? "";
    fill(files, fileTable());
    fill(alert);
    outcome.ariaBusy = null;
    send.disabled = false;
    if (!chosen.length) columns.reset();
    else if (chosen.reduce((sum, { file }) => sum + file.size, 0) <= CHECKED_AT_ONCE) check();
    else
      fill(
        outcome,
        h("div.row", button("Check the columns", check), h("small", "This sends the files, and stores nothing.")),
      );
  }

  function fileTable() {
    const change = (work) => (event) => {
      work(event.target.value);
      columns.forget();
      changed();
    };
    return table(
      "Files",
      [
        ["File", ({ file }) => [file.name, h("small", bytes(file.size))]],
        [
          "Holds",
          (each) =>
            select(
              {
                "aria-label": `What ${each.file.name} holds`,
                "data-key": each.file.name,
                onchange: change((part) => (each.part = part)),
              },
              PARTS,
              each.part,
            ),
        ],
        [
          "",
          (each) =>
            h(
              "button.link",
              {
                "aria-label": `Remove ${each.file.name}`,
                onclick: change(() => chosen.splice(chosen.indexOf(each), 1)),
              },
              "Remove",
            ),
          "number",
        ],
      ],
      chosen,
    );
  }

  async function check() {
    const { signal: superseded } = (checking = new AbortController());
    if (!outcome.querySelector(".tiles, .notice")) fill(outcome, h("p.muted", "Reading the files…"));
    outcome.ariaBusy = "true";
    try {
      const graph = await upload("graphs?dry_run=true", form(), { signal: superseded });
      fill(outcome, graphTiles(graph), warnings(graph.warnings));
      columns.show(graph.columns, new Map(chosen.map(({ file, part }) => [file.name, part])));
    } catch (error) {
      if (superseded.aborted) return;
      fill(outcome, notice("bad", error.message));
      columns.offerOptions();
      send.disabled = error.status >= 400 && error.status < 500;
    }
    outcome.ariaBusy = null;
  }

  async function store() {
    progress.hidden = false;
    const onProgress = (share) => (share < 1 ? (progress.value = share) : progress.removeAttribute("value"));
    const graph = await upload("graphs", [...form(), ["name", name.value.trim()]], { onProgress }).finally(
      () => (progress.hidden = true),
    );
    if (!signal.aborted) go(path`#/graphs/${graph.id}`);
  }

  return card(null, zone, rest);
}
