// The server's verdicts. Their words and their tones are its own, so the page agrees with the report and the commands.

import { html } from "../lib/html.js";
import { Notice, told } from "./feedback.js";

export const Verdict = ({ of: { tone, headline, text } }) =>
  html`<${Notice} tone=${tone}><strong class="headline">${headline}</strong>${told(text)}<//>`;

/** A report's verdicts, or only those on some `topics`. */
export const Verdicts = ({ report, topics }) =>
  report.verdicts
    .filter(({ topic }) => !topics || topics.includes(topic))
    .map((verdict) => html`<${Verdict} of=${verdict} />`);
