// What the user has said about how to read some files, and the upload's options that follow from it.

/** The part for files that the server is to sort by their content. */
export const UNSORTED = "files";
export const SINGLE_ROLES = ["id", "label", "node_type", "source", "target", "weight", "edge_type", "time", "known_at"];

/**
 * `general` holds options for every file. `roles` are corrections {scope, name, role} and `answers` are replies
 * {scope, text, options} to the server's questions, each with the oldest first.
 */
export const NOTHING_SAID = { general: {}, roles: [], answers: [] };

/** The key of `per_file` for a column's table. */
export const scopeOf = ({ part, file }) => (part ? `${part}/${file}` : file);

export function withRole(said, column, role) {
  const correction = { scope: scopeOf(column), name: column.name, role };
  const others = said.roles.filter(({ scope, name }) => scope !== correction.scope || name !== correction.name);
  return { ...said, roles: role === undefined ? others : [...others, correction] };
}

/**
 * The corrections that hold. Where two columns were given one single role the later has it, and the earlier gets it
 * back once the later moves on: arrow keys pass through every role of a menu.
 */
export function heldRoles({ roles }) {
  const isTaken = ({ scope, role }, at) =>
    SINGLE_ROLES.includes(role) && roles.slice(at + 1).some((later) => later.scope === scope && later.role === role);
  return roles.filter((correction, at) => !isTaken(correction, at));
}

/** Whether a scope is all files, a part, or a table of one of these [part, file] pairs. */
function isPresent(scope, files) {
  const [, scopePart, table] = scope.match(/^(\w+)\/(.*)/s) ?? [];
  const holds = ([part, { name }]) => [UNSORTED, "graph", scopePart].includes(part) && table.startsWith(name);
  return table === undefined || files.some(holds);
}

/** A correction outranks an answer. What was said of a file that has been removed is left out. */
export function optionsOf(said, files) {
  const byScope = new Map([["", {}]]);
  const at = (scope) => byScope.get(scope) ?? byScope.set(scope, {}).get(scope);
  for (const { scope, options, text } of said.answers) {
    Object.assign(at(scope), options);
    // Whoever answers "payer → payee" has given the edges a direction.
    if (options.source_column && text.includes("→")) at("").directed = true;
  }
  for (const [option, value] of Object.entries(said.general)) {
    const given = Array.isArray(value) ? value.filter(Boolean) : value;
    if (given !== undefined && given.length !== 0) at("")[option] = given;
  }
  for (const { scope, name, role } of heldRoles(said)) {
    const [options, list] = [at(scope), `${role === "ignored" ? "ignore" : role}_columns`];
    for (const single of SINGLE_ROLES) if (options[`${single}_column`] === name) delete options[`${single}_column`];
    if (SINGLE_ROLES.includes(role)) options[`${role}_column`] = name;
    else options[list] = [...(options[list] ?? at("")[list] ?? []), name];
  }
  const perFile = [...byScope].filter(([scope]) => scope && isPresent(scope, files));
  return perFile.length > 0 ? { ...at(""), per_file: Object.fromEntries(perFile) } : at("");
}
