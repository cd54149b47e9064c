// What the server says that its requests take, from its OpenAPI schema.

import { get } from "./api.js";

let schema;

/** The fields of the JSON body that a route takes, by name. */
export async function requestFields(route) {
  schema ??= await get("openapi.json");
  const { $ref } = schema.paths[route].post.requestBody.content["application/json"].schema;
  return schema.components.schemas[$ref.split("/").pop()].properties;
}

/** The values that a field may take. */
export const valuesOf = (field) => field.enum ?? field.anyOf?.flatMap(valuesOf) ?? [];
