// Everything that a job can be downloaded as.

import { path, withQuery } from "../../lib/api.js";
import { capitalised } from "../../lib/format.js";
import { html } from "../../lib/html.js";
import { useGet } from "../../lib/loading.js";
import { Download } from "../../widgets/actions.js";
import { Loaded } from "../../widgets/feedback.js";
import { Card, noted } from "../../widgets/layout.js";
import { Table } from "../../widgets/table.js";

import { fileName } from "./names.js";

const FIRST_PLOTS = 12;
const FORMATS = { csv: "CSV", parquet: "Parquet", html: "HTML", json: "JSON", npz: "NPZ", png: "PNG", svg: "SVG" };

/** Each of a row's `files` is [its name, its route under the job, its query]. */
const asTable = (name, route = name, query = {}) =>
  ["csv", "parquet"].map((format) => [`${name}.${format}`, route, { ...query, format }]);

function resultRows(job, chosenAudit) {
  const rows = [
    {
      title: "Predictions",
      detail: "Each node's class, confidence and chance of being unknown.",
      files: asTable("predictions"),
      large: true,
    },
    {
      title: "Edge weights",
      detail: "Each uploaded row with its multiplier and new weight.",
      files: asTable("edges"),
      large: true,
      needs: "edges",
    },
    {
      title: "Adjacency",
      detail: "The new weights as a SciPy sparse matrix.",
      files: [["adjacency.npz", "adjacency"]],
      large: true,
      needs: "adjacency",
    },
    {
      title: "Prediction sets",
      detail: "For a node of a known class, classes that hold the right one 90% of the time.",
      files: asTable("prediction-sets"),
    },
    {
      title: "Prediction sets by class",
      detail: "The same, but 90% of the time within every class, a rare one too.",
      files: asTable("prediction-sets-by-class", "prediction-sets", { per_class: true }),
    },
    {
      title: "Report",
      detail: "One self-contained page, or the figures.",
      files: [
        ["report.html", "report.html", chosenAudit],
        ["report.json", "report", chosenAudit],
      ],
    },
    {
      title: "Model",
      detail: "Scores a newer graph without a server.",
      files: [["model.npz", "model"]],
      large: true,
      needs: "model",
    },
  ];
  return rows.filter(({ needs }) => !needs || needs in job.artifacts);
}

function plotRows(names, { classes }, chosenAudit) {
  const row = (name, title) => ({
    title,
    files: ["png", "svg"].map((format) => [`${name}.${format}`, `plots/${name}.${format}`, chosenAudit]),
  });
  return [
    ...names.map((name) => row(name, capitalised(name.replaceAll("-", " ")))),
    ...classes.flatMap((each, k) => (each.n > 0 || each.audited ? [row(`class-${k}`, `Class ${each.name}`)] : [])),
  ];
}

export function DownloadTab({ job, report, query }) {
  const [url, chosenAudit] = [path`jobs/${job.id}`, { audit_id: query.audit }];
  const plots = useGet(`${url}/plots`, chosenAudit);
  const button = ([name, route, parameters], large) => html`
    <${Download}
      url=${withQuery(`${url}/${route}`, parameters)}
      name=${fileName(job, name)}
      large=${large}
      aria-label="Download ${name}"
    >
      ${FORMATS[name.split(".").pop()]}
    <//>
  `;
  const columns = [
    ["What", (row) => noted(row.title, row.detail)],
    ["As", (row) => html`<div class="row">${row.files.map((file) => button(file, row.large))}</div>`, "number"],
  ];
  const plotTable = (names) => html`
    <${Table} label="Plots" columns=${columns} items=${plotRows(names, report, chosenAudit)} first=${FIRST_PLOTS} />
  `;
  return html`
    <${Card} title="Results">
      <p>
        The accepted nodes depend on the precision that you want: download them
        under <a href=${withQuery(`#/${url}/accept`, { audit: query.audit })}>Accept</a>.
      </p>
      <${Table} label="Results" columns=${columns} items=${resultRows(job, chosenAudit)} />
    <//>
    <${Card} title="Plots"><${Loaded} state=${plots}>${plotTable}<//><//>
  `;
}
