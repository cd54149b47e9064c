// The review queue, with a place for the reviewer's own label.

import { path } from "../api.js";
import { fill, h } from "../dom.js";
import { labelFile, save } from "../files.js";
import { counted, number, percent } from "../format.js";
import { Draft, labelChoices } from "../labelling.js";
import { button, card, go, nodeLink, paged, select, table } from "../widgets.js";

const REASONS = {
  likely_unknown: "Likely unknown",
  torn: "Torn between classes",
  label_looks_wrong: "Label looks wrong",
};

export async function reviewTab(job, report, reason) {
  const [draft, choices, given] = [new Draft(job.id), [["", "–"], ...labelChoices(report)], h("div.row")];
  const showGiven = () =>
    fill(
      given,
      draft.size > 0 && [
        button(
          `Download my ${counted(draft.size, "label")}`,
          () => save(labelFile(draft), "reviewed-labels.csv"),
          "primary",
        ),
        h("small", "They are kept in this browser. Add them to your label table, and upload that as a new label set."),
      ],
    );
  const ownLabel = ({ id }) =>
    select(
      {
        "aria-label": `Your label for ${id}`,
        onchange: (event) => {
          draft.give(id, event.target.value);
          showGiven();
        },
      },
      choices,
      draft.get(id),
    );
  const filter = (name, title, count) =>
    h(
      "button",
      {
        "aria-pressed": String(name === (reason || "")),
        "data-key": `reason-${name}`,
        onclick: () => go(path`#/jobs/${job.id}/review/${name}`),
      },
      title,
      h("span.muted", ` ${number(count)}`),
    );

  const queue = await paged(path`jobs/${job.id}/review-queue`, { reason: reason || null }, (items, { counts }) => [
    h(
      "div.row",
      { role: "group", "aria-label": "Reason" },
      filter(
        "",
        "All",
        Object.values(counts).reduce((sum, count) => sum + count, 0),
      ),
      Object.entries(REASONS).map(([name, title]) => filter(name, title, counts[name] ?? 0)),
    ),
    given,
    items.length === 0
      ? h("p", "No node needs a look for this reason.")
      : table(
          "Review queue",
          [
            ["Node", (item) => nodeLink(job, item.id)],
            ["Why", (item) => [h("span.optional", REASONS[item.reason]), h("small", item.detail)]],
            ["Predicted", (item) => [item.predicted, h("small", `${percent(item.confidence)} confident`)], "optional"],
            ["Your label", ownLabel],
          ],
          items,
        ),
  ]);
  showGiven();
  return card("The nodes most worth a look", queue);
}
