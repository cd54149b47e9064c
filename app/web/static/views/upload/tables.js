// Tables with keys, before they are stored: their links, and what to predict.

import { html, useRef, useState } from "../../lib/html.js";
import { binder, Checks, Field, Select } from "../../widgets/form.js";
import { Folded } from "../../widgets/layout.js";
import { Table } from "../../widgets/table.js";
import { Diagram, linksOf } from "./diagram.js";

const CHOOSE = [undefined, "Choose…"];

/** The tables as they were last read. A refusal tells only their files and columns. */
function useTables({ reply, columns }) {
  const last = useRef();
  if (reply) last.current = reply.tables;
  if (last.current) return last.current;
  const files = Map.groupBy(columns.filter(({ part }) => part !== "labels"), ({ file }) => file);
  return [...files].map(([file, own]) => ({
    name: file.replace(/\.[^.]*$/, ""),
    columns: own.map(({ name }) => name),
    links: {},
  }));
}

export function Tables({ reading }) {
  const { said, say, reply } = reading;
  const tables = useTables(reading);
  const bind = binder(said.general, (change) => say((old) => ({ ...old, general: change(old.general) })));
  if (tables.length === 0) return null;
  const entities = said.general.entity_columns ?? [];
  const found = linksOf(tables).filter(({ to }) => tables.some(({ name }) => name === to));
  const links = said.general.links ?? Object.fromEntries(found.map((link) => [`${link.from}.${link.column}`, link.to]));
  const places = tables.flatMap(({ name, columns }) => columns.map((column) => `${name}.${column}`));
  const setLinks = bind("links").onValue;
  const without = (place) => Object.fromEntries(Object.entries(links).filter(([other]) => other !== place));
  const removal = ([place]) => html`
    <button type="button" class="link" aria-label="Remove the link ${place}" onClick=${() => setLinks(without(place))}>
      Remove
    </button>
  `;
  const columns = [["Column", ([place]) => place], ["Points at", ([, to]) => to], ["", removal, "number"]];
  return html`
    <h3>The tables and their links</h3>
    <div class="halves">
      ${reply && html`<${Diagram} tables=${tables} />`}
      <div class="stack">
        ${Object.keys(links).length > 0 && html`
          <${Table} label="Links" columns=${columns} items=${Object.entries(links)} keyOf=${([place]) => place} />
        `}
        <${NewLink} places=${places} tables=${tables} onLink=${(place, to) => setLinks({ ...links, [place]: to })} />
      </div>
    </div>
    <${Folded} title="Things without a table" open=${tables.length === 1}>
      <${Checks}
        label="Columns that hold things without a table"
        hint="Such as a customer, a device or a product. Each value becomes a node."
        choices=${[...new Set([...entities, ...tables.flatMap((table) => table.columns)])]}
        ...${bind("entity_columns")}
      />
    <//>
    <${Field} label="What to predict" hint="A column of classes. Or add a file of keys and labels, with their times.">
      <${Select} choices=${[[undefined, "The labels that were found, if any"], ...places]} ...${bind("label_column")} />
    <//>
  `;
}

function NewLink({ places, tables, onLink }) {
  const [link, setLink] = useState({});
  const bind = binder(link, setLink);
  function onSubmit(event) {
    event.preventDefault();
    onLink(link.place, link.to);
    setLink({});
  }
  return html`
    <form class="row bottom" onSubmit=${onSubmit}>
      <${Field} label="The column"><${Select} required choices=${[CHOOSE, ...places]} ...${bind("place")} /><//>
      <${Field} label="Points at the table">
        <${Select} required choices=${[CHOOSE, ...tables.map(({ name }) => name)]} ...${bind("to")} />
      <//>
      <button>Add link</button>
    </form>
  `;
}
