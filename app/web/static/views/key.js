// Asking for the API key.

import { apiKey } from "../api.js";
import { h } from "../dom.js";
import { field, heading, notice } from "../widgets.js";

export function keyView(retry) {
  const refused = apiKey.get() !== null;
  apiKey.forget();
  const input = h("input", {
    type: "password",
    required: true,
    pattern: "[ -~]+",
    autocomplete: "off",
    "data-focus": true,
  });
  function onsubmit(event) {
    event.preventDefault();
    apiKey.set(input.value.trim());
    retry();
  }
  return h(
    "form.card.narrow",
    { onsubmit },
    heading("This server needs a key"),
    refused && h("div", { role: "alert" }, notice("bad", "The server did not accept that key.")),
    field("API key", input, "One of the server's GERDQ_API_KEYS. It is kept until you close this tab."),
    h("div", h("button.primary", "Continue")),
  );
}
