// What the user wants of a threshold: `precision` or `recall`, of one `class` or of all, as the API's parameters.
// The address holds it. The browser also keeps each job's last claim, so that it is still there after a look elsewhere.

const storedAs = (job) => `gerdq.claim.${job.id}`;

const lastClaim = (job) => JSON.parse(localStorage.getItem(storedAs(job))) ?? {};
export const keepClaim = (job, claim) => localStorage.setItem(storedAs(job), JSON.stringify(claim));

/** The claim that an address names, or else the last one, or else the report's. */
export function claimOf(job, report, query) {
  const given = ["class", "precision", "recall"].some((name) => name in query) ? query : lastClaim(job);
  if (given.recall && given.class) return { class: given.class, recall: Number(given.recall) };
  return { class: given.class, precision: Number(given.precision ?? report.acceptance.target.precision) };
}

/** An audit's note of the claim that it is drawn for. */
export const purposeOf = ({ class_name, precision, recall }) =>
  recall ? { class_name, recall } : { class_name, precision };

/** The query for the claim that an audit was drawn for. */
export function claimFor({ purpose, class_name: name }) {
  return { class: purpose?.class_name ?? name, precision: purpose?.precision, recall: purpose?.recall };
}
