// A job's settings. The server's schema says which a kind of job takes, and their values. One left blank is not sent.

import { html } from "../../lib/html.js";
import { valuesOf } from "../../lib/schema.js";
import { Checks, Field, Input, Select } from "../../widgets/form.js";
import { Folded } from "../../widgets/layout.js";

const DEFAULT = [undefined, "Default"];
const MENUS = { preset: "Preset", backbone: "Backbone", reweighter: "Reweighter", calibrator: "Calibrator" };
const LABELLING = [
  [undefined, "Let the job judge"],
  ["random", "At random"],
  ["selected", "From leads, rules or a queue"],
];
const AGE = "New nodes that lack labels are then not taken for unknown.";
const AS_GIVEN = [...Object.keys(MENUS), "open_world", "labelling", "age_column", "text_encoder", "target_types"];

const isGiven = (value) => value !== undefined && value.length !== 0;
const knownClasses = (classes, values) => classes.filter((name) => !values.unknown_classes?.includes(name));

/** The request's settings, of those `fields` that the route takes. */
export function requestOf(values, fields, classes) {
  const shares = knownClasses(classes, values).filter((name) => isGiven(values[`prior ${name}`]));
  const total = shares.reduce((sum, name) => sum + Number(values[`prior ${name}`]), 0);
  if ("class_prior" in fields && shares.length > 0 && Math.abs(total - 100) > 1) {
    throw new Error(`The classes' shares sum to ${Number(total.toFixed(2))}%; they must sum to 100%.`);
  }
  const request = {
    ...Object.fromEntries(AS_GIVEN.map((name) => [name, values[name]])),
    unknown_classes: values.unknown_classes?.filter((name) => classes.includes(name)),
    seed: isGiven(values.seed) ? Number(values.seed) : undefined,
    gerdq: isGiven(values.episodes) ? { episodes: Number(values.episodes) } : undefined,
    class_prior:
      shares.length > 0 ? Object.fromEntries(shares.map((name) => [name, values[`prior ${name}`] / 100])) : undefined,
  };
  return Object.fromEntries(Object.entries(request).filter(([name, value]) => name in fields && isGiven(value)));
}

export function Settings({ fields, graph, classes, values, bind }) {
  const columns = (...roles) =>
    graph.columns.filter(({ part, role }) => part !== "edges" && roles.includes(role)).map(({ name }) => name);
  const [ages, types] = [[...new Set([...columns("date"), ...columns("number")])], Object.keys(graph.node_types)];
  const menu = (name, label, choices, hint) =>
    name in fields &&
    html`<${Field} label=${label} hint=${hint}><${Select} choices=${choices} ...${bind(name)} /><//>`;
  const whole = (name, label, min) =>
    html`<${Field} label=${label}><${Input} type="number" min=${min} placeholder="Default" ...${bind(name)} /><//>`;
  return html`
    <div class="fields">
      ${Object.entries(MENUS).map(([name, label]) => menu(name, label, [DEFAULT, ...valuesOf(fields[name] ?? {})]))}
      ${"gerdq" in fields && whole("episodes", "Episodes", 1)}
      ${menu("open_world", "Look for unknown nodes", [DEFAULT, [true, "Yes"], [false, "No"]])}
      ${whole("seed", "Seed", 0)}
      ${menu("labelling", "The labels were chosen", LABELLING)}
      ${ages.length > 0 && menu("age_column", "A node's age is in", [[undefined, "Its dates, if any"], ...ages], AGE)}
      ${"text_encoder" in fields && columns("text").length > 0 && html`
        <${Field} label="Text encoder" hint="One that this server allows.">
          <${Input} placeholder="None: only word counts" ...${bind("text_encoder")} />
        <//>
      `}
    </div>
    ${"target_types" in fields && types.length > 1 && html`
      <${Checks}
        label="Node types that get a class"
        hint="With none ticked: the types that have labels."
        choices=${types}
        ...${bind("target_types")}
      />
    `}
    ${classes.length > 0 && html`
      <${Checks}
        label="Labels that mean “none of the known classes”"
        choices=${classes}
        ...${bind("unknown_classes")}
      />
    `}
    ${"class_prior" in fields && classes.length > 0 && html`
      <${Prior} classes=${knownClasses(classes, values)} bind=${bind} />
    `}
  `;
}

const Prior = ({ classes, bind }) => html`
  <${Folded} title="I know how common each class is">
    <small>Each class's share of the known nodes, in per cent. They sum to 100.</small>
    <div class="fields">
      ${classes.map((name) => html`
        <${Field} key=${name} label="${name}, %">
          <${Input} type="number" min="0" max="100" step="any" ...${bind(`prior ${name}`)} />
        <//>
      `)}
    </div>
  <//>
`;
