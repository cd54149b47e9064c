// The place to drop or choose files.

import { useEvent } from "../../lib/hooks.js";
import { html, useRef, useState } from "../../lib/html.js";

export function DropZone({ isFilled, onFiles, children }) {
  const [isOver, setOver] = useState(false);
  const input = useRef();
  // The whole window takes the drop: a near miss would otherwise open the file in place of the page.
  function onDrag(event) {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    setOver(event.type === "dragover");
    if (event.type === "drop") onFiles([...event.dataTransfer.files]);
  }
  useEvent(window, "dragover", onDrag);
  useEvent(window, "dragleave", onDrag);
  useEvent(window, "drop", onDrag);
  function onChange({ target }) {
    onFiles([...target.files]);
    target.value = "";
  }
  return html`
    <div class="drop ${isFilled ? "filled" : ""} ${isOver ? "over" : ""}">
      <strong>Drop your tables here: events and what they point at, or nodes and edges</strong>
      <small>CSV, Parquet, Excel or JSON Lines; or one file with the whole graph, such as GraphML</small>
      <button type="button" onClick=${() => input.current.click()}>Choose files</button>
      <input ref=${input} type="file" multiple hidden onChange=${onChange} />
      ${children}
    </div>
  `;
}
