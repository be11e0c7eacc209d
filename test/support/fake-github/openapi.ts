/** Holds a request against GitHub's own description of its REST API. */
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { Ajv } from "ajv";
import { ROUTES } from "./rest.js";

const file = createRequire(import.meta.url).resolve(
  "@octokit/openapi/generated/api.github.com.json",
);
const ajv = new Ajv({ strict: false, validateFormats: false, logger: false });
let description;

const pathOf = (route) => `/repos/{owner}/{repo}${route.split(" ")[1].replace(/\/$/, "")}`;

/** Keeps only what the fake needs: the more memory a worker holds, the slower it starts a process. */
function readDescription() {
  const { paths, components } = JSON.parse(readFileSync(file, "utf8"));
  const ours = Object.keys(ROUTES).map(pathOf);
  return {
    paths: Object.fromEntries(ours.map((path) => [path, paths[path]])),
    components: { parameters: components.parameters },
  };
}

/** Throws for a route, a parameter or a field that GitHub does not have, or would not take. */
export function operationOf(method, url, body) {
  description ??= readDescription();
  for (const name of Object.keys(ROUTES).filter((each) => each.startsWith(`${method} `))) {
    const path = pathOf(name);
    const match = new RegExp(`^${path.replace(/\{(\w+)\}/g, "(?<$1>[^/]+)")}$`).exec(url.pathname);
    if (!match) continue;
    const operation = description.paths[path][method.toLowerCase()];
    const inPath = Object.entries(match.groups).map(([key, value]) => [
      key,
      decodeURIComponent(value),
    ]);
    const parameters = Object.fromEntries([...inPath, ...url.searchParams]);
    if (`${parameters.owner}/${parameters.repo}` !== "acme/app")
      throw new Error("another repository");
    for (const [key, text] of Object.entries(parameters)) {
      const known = operation.parameters.map(resolved).find((each) => each.name === key);
      if (!known) throw new Error(`there is no parameter ${key}`);
      check(known.schema, known.schema.type === "integer" ? Number(text) : text);
    }
    if (body) check(operation.requestBody.content["application/json"].schema, body);
    return { name, parameters };
  }
  throw new Error("the fake has no such route");
}

function resolved(part) {
  return part.$ref
    ? part.$ref
        .split("/")
        .slice(1)
        .reduce((at, key) => at[key], description)
    : part;
}

const validators = new Map();

function check(schema, value) {
  if (!validators.has(schema)) validators.set(schema, ajv.compile(closed(schema)));
  const validate = validators.get(schema);
  if (!validate(value)) throw new Error(ajv.errorsText(validate.errors));
}

/** GitHub ignores a field that it does not know, which would hide a misspelt one. */
function closed(schema) {
  return JSON.parse(JSON.stringify(schema), (_, part) => {
    // Ajv takes `nullable` only beside a type.
    if (part?.nullable && !part.type) delete part.nullable;
    return part?.properties && part.type === "object"
      ? { ...part, additionalProperties: false }
      : part;
  });
}
