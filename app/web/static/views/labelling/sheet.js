// Answering in a spreadsheet. A sheet is previewed, and its typos are put right, before any of it counts.

import { upload, withQuery } from "../../lib/api.js";
import { counted, number } from "../../lib/format.js";
import { html, useState } from "../../lib/html.js";
import { useLoad } from "../../lib/loading.js";
import { Download, Form } from "../../widgets/actions.js";
import { Loaded, Notice, Warnings } from "../../widgets/feedback.js";
import { Check, Field, FileInput, Select } from "../../widgets/form.js";
import { Card, noted, Tile, Tiles } from "../../widgets/layout.js";
import { Table } from "../../widgets/table.js";
import { NO_CLASS } from "./answers.js";

const [MOST_IDS, FIRST_CHANGES] = [8, 10];
const CHANGES = [
  ["Node", (row) => row.id],
  ["Saved answer", (row) => row.before],
  ["In the sheet", (row) => row.after],
];

const someOf = (ids) =>
  ids.slice(0, MOST_IDS).join(", ") + (ids.length > MOST_IDS ? ` and ${number(ids.length - MOST_IDS)} more` : "");

/** `query` narrows the sheet that is downloaded. With `takesNewClasses`, a label that is no class may become one. */
export function SheetCard({ url, query, name, classes, answers, takesNewClasses = false }) {
  const [{ file, added, round = 0 }, setState] = useState({});
  async function dryRun() {
    await answers.refresh();
    return upload(withQuery(url, { dry_run: true }), [["labels", file]]);
  }
  const preview = useLoad(() => file && dryRun(), [file]);
  const sheet = (format, text) => html`
    <${Download} url=${withQuery(url, { ...query, attributes: true, format })} name="${name}.${format}">${text}<//>
  `;
  async function save(pairs) {
    await answers.giveAll(pairs);
    setState({ added: pairs.length, round: round + 1 });
  }
  const draw = (data) =>
    html`<${Preview} of=${data} ...${{ classes, answers, takesNewClasses }} onSave=${save} />`;
  return html`
    <${Card} title="Or answer in a spreadsheet">
      <p class="muted">
        The sheet has each node's columns and the answers so far. Fill in its column “label”, and write “${NO_CLASS}”
        for a node of no known class. Blank rows change nothing.
      </p>
      <div class="row">${sheet("xlsx", "Download for Excel")}${sheet("csv", "Download as CSV")}</div>
      <${Field} label="The filled-in sheet">
        <${FileInput} key=${round} onValue=${(chosen) => setState({ file: chosen, round })} />
      <//>
      ${file && html`<${Loaded} state=${preview}>${draw}<//>`}
      ${added !== undefined && html`
        <div role="status"><${Notice}>Saved ${counted(added, "answer")} from the sheet.<//></div>
      `}
    <//>
  `;
}

function Preview({ of: sheet, classes, answers, takesNewClasses, onSave }) {
  const [meanings, setMeanings] = useState(new Map());
  const [replaces, setReplaces] = useState(false);
  // A row that repeats a saved answer is not sent, or it could undo a correction made since the preview.
  const [savedThen] = useState(() => answers.all);

  const labels = new Map(Object.entries(sheet.answers));
  for (const { label, ids } of sheet.unrecognised) for (const id of ids) labels.set(id, meanings.get(label));
  if (!replaces) for (const { id } of sheet.changed) labels.delete(id);
  const pairs = [...labels].filter(([id, label]) => label && label !== savedThen.get(id));

  const others = (label) => sheet.unrecognised.map((each) => each.label).filter((name) => name !== label);

  function meaning({ label, suggestion }) {
    const choices = [
      [undefined, "Choose…"],
      ...(suggestion ? [[suggestion, `${suggestion} (suggested)`]] : []),
      ...(takesNewClasses ? [[label, `A new class, ${label}`]] : []),
      ...(takesNewClasses ? others(label).map((name) => [name, `The same as ${name}`]) : []),
      ...[...classes, NO_CLASS].filter((name) => name !== suggestion),
      [null, "Leave these rows out"],
    ];
    const choose = (meant) => setMeanings((old) => new Map(old).set(label, meant));
    return html`
      <${Select}
        required
        aria-label="What ${label} means"
        choices=${choices}
        value=${meanings.get(label)}
        onValue=${choose}
      />
    `;
  }
  const typos = [
    ["Not a class", ({ label, ids }) => noted(label, someOf(ids))],
    ["It means", meaning, "number"],
  ];
  return html`
    <${Form} work=${() => onSave(pairs)} submit="Save ${counted(pairs.length, "answer")}">
      <${Tiles}>
        <${Tile} name="New" value=${number(sheet.added)} />
        <${Tile} name="Changed" value=${number(sheet.changed.length)} />
        <${Tile} name="As saved" value=${number(sheet.unchanged)} />
        <${Tile} name="Blank" value=${number(sheet.blank)} />
      <//>
      <${Warnings} of=${sheet.warnings} />
      ${sheet.unrecognised.length > 0 && html`
        <${Table} label="Labels to correct" columns=${typos} items=${sheet.unrecognised} />
      `}
      ${sheet.changed.length > 0 && html`
        <${Table} label="Changed answers" columns=${CHANGES} items=${sheet.changed} first=${FIRST_CHANGES} />
        <${Check} value=${replaces} onValue=${setReplaces}>
          Let the sheet replace ${counted(sheet.changed.length, "saved answer")}
        <//>
      `}
    <//>
  `;
}
