// A graph's label sets, and uploading another.

import { path, remove, upload, withQuery } from "../../lib/api.js";
import { counted, number, shortId, when } from "../../lib/format.js";
import { html, useMemo, useState } from "../../lib/html.js";
import { Action, Download, Form } from "../../widgets/actions.js";
import { Notice, Warnings } from "../../widgets/feedback.js";
import { Field, FileInput, Select } from "../../widgets/form.js";
import { Card, Folded, noted, Tile, Tiles } from "../../widgets/layout.js";
import { Table } from "../../widgets/table.js";
import { Reading, useReading } from "../upload/reading.js";

const OPTIONS = ["on_missing_node", "header", "id_column", "label_column", "time_column", "unlabelled_values"];
const NEWEST = "newest";
const MOST_NEW_CLASSES = 20;

const sizeOf = (set) => `${counted(set.labelled, "label")} in ${counted(set.classes.length, "class", "classes")}`;
export const labelSetChoice = (set) => [set.id, `${shortId(set.id)} · ${sizeOf(set)} · ${when(set.created_at)}`];

export function LabelsCard({ graph, sets, onChange }) {
  const [added, setAdded] = useState();
  const url = path`graphs/${graph.id}/labels`;
  async function deleteSet({ id }) {
    await remove(`${url}/${id}`);
    setAdded(undefined);
    onChange();
  }
  function onAdded(set) {
    setAdded(set);
    onChange();
  }
  const origin = (set) => [
    shortId(set.id),
    set.base_id && `adds to ${shortId(set.base_id)}`,
    set.split_counts.random > 0 && `${number(set.split_counts.random)} from a random sample`,
    set.selected > 0 && `${number(set.selected)} selected`,
    set === sets[0] && "the newest",
  ];
  const actions = (set) => html`
    <div class="row">
      <${Download}
        class="link"
        url="${url}/${set.id}/table"
        name="labels-${shortId(set.id)}.csv"
        aria-label="Download label set ${shortId(set.id)}"
      >
        Download
      <//>
      <${Action}
        class="link danger"
        aria-label="Delete label set ${shortId(set.id)}"
        ask="Delete these ${sizeOf(set)}?"
        work=${() => deleteSet(set)}
      >
        Delete
      <//>
    </div>
  `;
  const columns = [
    ["Label set", (set) => noted(sizeOf(set), origin(set).filter(Boolean).join(" · "))],
    ["Made", (set) => when(set.created_at)],
    ["", actions, "number"],
  ];
  return html`
    <${Card} title="Labels">
      ${sets.length > 0 && html`
        <${Table} label="Label sets" columns=${columns} items=${sets} keyOf=${(set) => set.id} />
      `}
      ${added && html`
        <div class="stack" role="status">
          <${Notice}>Stored ${sizeOf(added)}.<//><${Warnings} of=${added.warnings} />
        </div>
      `}
      <${Folded} title="Upload labels" open=${sets.length === 0}>
        <${LabelForm} key=${sets[0]?.id} url=${url} sets=${sets} onAdded=${onAdded} />
      <//>
    <//>
  `;
}

function LabelForm({ url, sets, onAdded }) {
  const [file, setFile] = useState();
  const [base, setBase] = useState(NEWEST);
  const files = useMemo(() => (file ? [["labels", file]] : []), [file]);
  // Any other choice is the user's word that labels of the newest set may be left out.
  const target = withQuery(url, { replace: base !== NEWEST });
  const reading = useReading(target, files, { fields: base ? [["base", base]] : [] });
  async function store() {
    const set = await upload(target, reading.form);
    setFile(undefined);
    onAdded(set);
  }
  return html`
    <div class="halves">
      <${Field} label="Label table" hint="A table of id and label, with an optional split or time.">
        <${FileInput} onValue=${setFile} />
      <//>
      ${sets.length > 0 && html`
        <${Field} label="Add them to" hint="The result is a new label set. The old one stays.">
          <${Select}
            choices=${[
              [NEWEST, `The newest set: ${sizeOf(sets[0])}`],
              ...sets.slice(1).map(labelSetChoice),
              [undefined, "Nothing: they stand alone"],
            ]}
            value=${base}
            onValue=${setBase}
          />
        <//>
      `}
    </div>
    ${file && html`
      <${Reading} reading=${reading} fields=${OPTIONS}>${(set) => html`<${Changes} set=${set} />`}<//>
      <${Form} work=${store} submit="Store the labels" disabled=${reading.isRefused} />
    `}
  `;
}

const Changes = ({ set, set: { changes } }) => html`
  <${Tiles}>
    <${Tile} name="Labels in all" value=${number(set.labelled)}>
      in ${counted(set.classes.length, "class", "classes")}
    <//>
    ${changes && html`
      <${Tile} name="Added" value=${number(changes.added)} />
      <${Tile} name="Changed" value=${number(changes.changed)} />
      <${Tile} name="New classes" value=${number(changes.new_classes.length)}>
        ${changes.new_classes.slice(0, MOST_NEW_CLASSES).join(", ")}
      <//>
    `}
  <//>
`;
