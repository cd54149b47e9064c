// Choosing a graph's files, seeing how they are read, and uploading them.

import { blob, path, upload } from "../../lib/api.js";
import { bytes, graphTitle, when } from "../../lib/format.js";
import { html, useEffect, useMemo, useRef, useState } from "../../lib/html.js";
import { useGet } from "../../lib/loading.js";
import { go } from "../../lib/route.js";
import { Action, Form } from "../../widgets/actions.js";
import { Field, Input, Select, Switch } from "../../widgets/form.js";
import { Card, noted } from "../../widgets/layout.js";
import { Table } from "../../widgets/table.js";
import { GraphFacts } from "../graph/facts.js";
import { DropZone } from "./drop.js";
import { UNSORTED } from "./options.js";
import { Reading, useReading } from "./reading.js";

import { withFiles } from "./same-name.js";
import { Tables } from "./tables.js";

const SHAPES = [
  [UNSORTED, "Nodes and edges"],
  ["tables", "Tables with keys, or events"],
];
const TABLE_PARTS = [
  ["tables", "A table"],
  ["labels", "Labels"],
];
const GRAPH_FILES = [["nodes", "nodes.csv"], ["edges", "edges.csv"]];
const SHOP_FILES = ["customers", "products", "orders", "labels"].map((name) => [UNSORTED, `${name}.csv`]);
const PARTS = [
  [UNSORTED, "Work it out"],
  ["nodes", "Nodes"],
  ["edges", "Edges"],
  ["labels", "Labels"],
  ["features", "Feature matrix"],
  ["graph", "Whole graph"],
];
const EXAMPLES = [
  { kind: "catalogue", name: "Example catalogue", offer: "Try an example" },
  { kind: "payments", name: "Example payments", offer: "Try a typed, directed one", options: { directed: true } },
  { kind: "timeline", name: "Example shop", offer: "Try dated orders", files: SHOP_FILES },
];

/** Three files or more, of which none is called nodes or edges, are most likely a database's tables. */
function likelyShape(files) {
  const names = files.map(([, { name }]) => name.toLowerCase()).filter((name) => !name.includes("label"));
  const isDatabase = names.some((name) => /\.(db|sqlite3?|duckdb)$/.test(name));
  const isGraph = names.some((name) => /node|edge|link|vert|feat|adj|part/.test(name));
  return isDatabase || (names.length > 2 && !isGraph) ? "tables" : UNSORTED;
}

export function UploadCard() {
  const [{ files, example }, setChosen] = useState({ files: [] });
  const earlier = useGet(files.length > 0 && "graphs", { limit: 1000 }).data?.items ?? [];
  const add = async (added) => setChosen({ files: await withFiles(example ? [] : files, added, UNSORTED) });

  async function tryOut(chosen) {
    const fetched = async ([part, name]) => [
      part,
      new File([await blob(`static/example/${name}?kind=${chosen.kind}`)], name),
    ];
    setChosen({ files: await Promise.all((chosen.files ?? GRAPH_FILES).map(fetched)), example: chosen });
  }
  const offer = (each) => html`<${Action} class="link" work=${() => tryOut(each)}>${each.offer}<//>`;
  return html`
    <${Card}>
      <${DropZone} isFilled=${files.length > 0} onFiles=${add}>${files.length === 0 && EXAMPLES.map(offer)}<//>
      ${files.length > 0 && html`
        <${Chosen}
          key=${example?.kind}
          files=${files}
          example=${example}
          earlier=${example ? [] : earlier}
          onFiles=${(others) => setChosen({ files: others, example })}
        />
      `}
    <//>
  `;
}

function Chosen({ files, example, earlier, onFiles }) {
  const [name, setName] = useState(example?.name ?? "");
  const [sent, setSent] = useState(null);
  const [like, setLike] = useState();
  const [chosenShape, setShape] = useState();
  const shape = chosenShape ?? likelyShape(files);
  const parts = useMemo(
    () => files.map(([part, file]) => [shape === "tables" && part !== "labels" ? "tables" : part, file]),
    [files, shape],
  );
  const reading = useReading("graphs", parts, { general: example?.options, fields: like ? [["like", like]] : [] });
  const precedents = earlier.map((graph) => [graph.id, `${graphTitle(graph)} · ${when(graph.created_at)}`]);
  // A long upload must not pull the user away from where they have gone meanwhile.
  const isShown = useRef(true);
  useEffect(() => () => (isShown.current = false), []);

  async function store() {
    const form = [...reading.form, ["name", name.trim()]];
    const graph = await upload("graphs", form, { onProgress: setSent }).finally(() => setSent(null));
    if (isShown.current) go(path`#/graphs/${graph.id}`);
  }
  return html`
    <${Switch} label="What the files are" choices=${SHAPES} value=${shape} onValue=${setShape} />
    <${Files}
      files=${files}
      choices=${shape === "tables" ? TABLE_PARTS : PARTS}
      sorted=${reading.reply?.files ?? reading.refusal?.problem.files ?? []}
      onFiles=${onFiles}
    />
    ${earlier.length > 0 && html`
      <${Field} label="A newer export of" hint="Its columns are then read as that graph's were, so its models apply.">
        <${Select} choices=${[[undefined, "No earlier graph"], ...precedents]} value=${like} onValue=${setLike} />
      <//>
    `}
    <${Reading} reading=${reading} more=${shape === "tables" && !like && html`<${Tables} reading=${reading} />`}>
      ${(graph) => html`<${GraphFacts} graph=${graph} />`}
    <//>
    <${Form} work=${store} submit="Upload graph" disabled=${reading.isRefused}>
      <${Field} label="Name">
        <${Input} maxlength="200" placeholder=${reading.reply?.name} value=${name} onValue=${setName} />
      <//>
      ${sent !== null && html`<progress aria-label="Upload" value=${sent < 1 ? sent : undefined} />`}
    <//>
  `;
}

/** `sorted` is what the server took each file to hold. */
function Files({ files, choices, sorted, onFiles }) {
  function holds(entry) {
    const [part, file] = entry;
    const taken = part === UNSORTED ? sorted.find(({ name }) => name === file.name)?.part : part;
    const as = (other) => [other === "tables" ? UNSORTED : other, file];
    const choose = (other) => onFiles(files.map((each) => (each === entry ? as(other) : each)));
    return html`<${Select} aria-label="What ${file.name} holds" choices=${choices} value=${taken} onValue=${choose} />`;
  }
  const removal = (entry) => html`
    <button
      type="button"
      class="link"
      aria-label="Remove ${entry[1].name}"
      onClick=${() => onFiles(files.filter((each) => each !== entry))}
    >
      Remove
    </button>
  `;
  const columns = [
    ["File", ([, file]) => noted(file.name, bytes(file.size))],
    ["Holds", holds],
    ["", removal, "number"],
  ];
  return html`<${Table} label="Files" columns=${columns} items=${files} keyOf=${([, file]) => file.name} />`;
}
