// Asking for the API key, over whatever the page shows.

import { useChanges } from "../lib/hooks.js";
import { html, useLayoutEffect, useRef, useState } from "../lib/html.js";
import { apiKey } from "../lib/key.js";
import { Form } from "../widgets/actions.js";
import { Notice } from "../widgets/feedback.js";
import { Field, Input } from "../widgets/form.js";

export function KeyDialog() {
  const { asking } = useChanges(apiKey);
  return asking && html`<${Question} wasRefused=${asking.wasRefused} />`;
}

function Question({ wasRefused }) {
  const [key, setKey] = useState("");
  const dialog = useRef();
  const open = () => dialog.current?.showModal();
  useLayoutEffect(open, []);
  return html`
    <dialog ref=${dialog} onClose=${open} aria-label="This server needs a key">
      <${Form} work=${() => apiKey.give(key.trim())} submit="Continue">
        <h2>This server needs a key</h2>
        ${wasRefused && html`<${Notice} tone="bad">The server does not accept that key. It may have expired.<//>`}
        <${Field} label="API key" hint="Ask whoever runs the server. The key is kept until you close this tab.">
          <${Input} type="password" required pattern="[ -~]+" autocomplete="off" value=${key} onValue=${setKey} />
        <//>
      <//>
    </dialog>
  `;
}

export function ForgetKey() {
  const { value } = useChanges(apiKey);
  return value && html`<button class="link" type="button" onClick=${() => apiKey.forget()}>Forget key</button>`;
}
