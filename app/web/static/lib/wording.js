// The server's messages name options as the API does. On the page they are called what their controls are.

const CONTROLS = {
  on_missing_node: "A row that names a missing node",
  decimal_comma: "The comma is a decimal mark",
  day_first: "Dates start with the day",
  edge_layout: "The edges are laid out as",
  id_column: "Node id column",
  label_column: "Class column",
  source_column: "Edge source column",
  target_column: "Edge target column",
  weight_column: "Edge weight column",
  node_type_column: "Node type column",
  edge_type_column: "Edge type column",
  time_column: "Time column",
  known_at_column: "Known since column",
  entity_columns: "Columns that hold things without a table",
  unlabelled_values: "Labels that mean “no label”",
  feature_columns: "Only these features",
  text_columns: "Free text columns",
  ignore_columns: "Columns to leave out",
  number_columns: "Read as: Number",
  category_columns: "Read as: Category",
  date_columns: "Read as: Date",
  positive_class: "The table has: One column",
  unknown_classes: "Labels that mean “none of the known classes”",
  class_prior: "I know how common each class is",
  target_types: "Node types that get a class",
  age_column: "A node's age is in",
  open_world: "Look for unknown nodes",
  text_encoder: "Text encoder",
  accept_unrecognised: "Take new labels as they are written",
  default_class: "If nothing is heard, the outcome is",
  default_after_days: "After how many days",
  value_column: "Column of amounts",
};
// What stands in quotes is the user's own text.
const PARTS = new RegExp(`("[^"]*"|\\b(?:${Object.keys(CONTROLS).join("|")})\\b|(?<=[Jj]ob )[0-9a-f]{32})`);

/** Cut a message into text, and {job} where it names one. */
export const inPageWords = (message) =>
  message.split(PARTS).map((part, k) => {
    if (k % 2 === 0 || part.startsWith('"')) return part;
    return Object.hasOwn(CONTROLS, part) ? `“${CONTROLS[part]}”` : { job: part };
  });
