// Everything that a job can be downloaded as.

import { get, path } from "../api.js";
import { h } from "../dom.js";
import { download } from "../files.js";
import { alertBox, card, table } from "../widgets.js";

const FORMATS = { csv: "CSV", parquet: "Parquet", html: "HTML", json: "JSON", npz: "NPZ", png: "PNG", svg: "SVG" };

/** Each file is [its name, its route under the job]. */
const asTable = (name) => ["csv", "parquet"].map((format) => [`${name}.${format}`, `${name}?format=${format}`]);

export async function downloadTab(job) {
  const alert = alertBox();
  const has = (name) => name in job.artifacts;
  const results = [
    ["Predictions", "Each node's class, confidence and chance of being unknown.", asTable("predictions"), true],
    has("edges") && ["Edge weights", "Each uploaded row with its multiplier and new weight.", asTable("edges"), true],
    has("adjacency") && [
      "Adjacency",
      "The new weights as a SciPy sparse matrix.",
      [["adjacency.npz", "adjacency"]],
      true,
    ],
    [
      "Prediction sets",
      "For a node of a known class, classes that hold the right one 90% of the time.",
      asTable("prediction-sets"),
    ],
    [
      "Report",
      "One self-contained page, or the figures.",
      [
        ["report.html", "report.html"],
        ["report.json", "report"],
      ],
    ],
    has("model") && [
      "Model",
      "Scores a newer graph without a server: gerdq run --model.",
      [["model.npz", "model"]],
      true,
    ],
  ].filter(Boolean);
  const plots = (await get(path`jobs/${job.id}/plots`)).map((name) => [
    name.replace(/^./, (c) => c.toUpperCase()),
    null,
    ["png", "svg"].map((format) => [`${name}.${format}`, `plots/${name}.${format}`]),
  ]);

  const buttons = ([, , files, large]) =>
    files.map(([name, route]) => [
      " ",
      h(
        "button",
        {
          "aria-label": `Download ${name}`,
          onclick: alert.run(() => download(`${path`jobs/${job.id}`}/${route}`, name, { large })),
        },
        FORMATS[name.split(".").pop()],
      ),
    ]);
  const columns = [
    ["What", ([title, detail]) => [title, h("small", detail)]],
    ["As", buttons, "number"],
  ];
  return [alert, card("Results", table("Results", columns, results)), card("Plots", table("Plots", columns, plots))];
}
