import { send } from "./api.js";
import { element } from "./common.js";
import { view } from "./view.js";

const api = await (await fetch("openapi.json")).json();
const referred = (schema) => schema.$ref?.split("/").pop();
const resolved = (schema) => api.components.schemas[referred(schema)] ?? schema;
const JSON_TYPE = "application/json";

const prose = (text, className = "prose") =>
  element("p", { className }, ...text.split("`").map((piece, at) => (at % 2 ? element("code", {}, piece) : piece)));

function typeName(schema) {
  if (schema.anyOf) return schema.anyOf.filter((each) => each.type !== "null").map(typeName).join(" or ");
  if (schema.enum) return schema.enum.map((value) => JSON.stringify(value)).join(" or ");
  if (schema.type === "array") return `list of ${typeName(schema.items)}`;
  if (schema.additionalProperties?.constructor === Object) return `names to ${typeName(schema.additionalProperties)}`;
  return referred(schema) ?? schema.type;
}

const objectsIn = (schema) =>
  schema.$ref ? [schema] : (schema.anyOf ?? [schema.items, schema.additionalProperties]).filter(Boolean).flatMap(objectsIn);

// An object's fields, then those of each object inside it.
function fields(title, schema, seen = new Set()) {
  const { properties = {}, required = [], description } = resolved(schema);
  const rows = Object.entries(properties).map(([name, field]) =>
    element(
      "tr",
      {},
      element("td", {}, element("code", {}, name)),
      element("td", {}, typeName(field) + (required.includes(name) ? "" : "?")),
      element("td", {}, field.description, field.default != null && ` Default: ${JSON.stringify(field.default)}.`),
    ),
  );
  const inner = Object.values(properties)
    .flatMap(objectsIn)
    .filter((field) => !seen.has(field.$ref) && seen.add(field.$ref));
  const own = rows.length ? [element("h3", {}, title), description && prose(description, "note"), element("table", {}, ...rows)] : [];
  return [...own, ...inner.flatMap((field) => fields(referred(field), field, seen))];
}

function trial(path, body, parameters) {
  const query = parameters.map(({ name, schema }) => [name, schema.default ?? ""]);
  const input = body
    ? element("textarea", { rows: 8, value: JSON.stringify(resolved(body).examples[0], null, 2) })
    : element("input", { value: new URLSearchParams(query), hidden: !query.length });
  Object.assign(input, { ariaLabel: body ? "Request body" : "Query", spellcheck: false });
  const answer = element("pre", { hidden: true });
  const button = element("button", { className: "primary" }, "Send");
  const card = element("div", { className: "card trial" }, input, button, answer);
  button.onclick = view(answer, async () => {
    const { response, text } = await (body ? send(`.${path}`, input.value) : send(`.${path}?${input.value}`));
    const isJson = response.headers.get("Content-Type") === JSON_TYPE;
    answer.textContent = `${response.status}\n${isJson ? JSON.stringify(JSON.parse(text), null, 2) : text}`;
  });
  return card;
}

function endpoint(path, method, { description, parameters = [], requestBody, responses }) {
  const body = requestBody?.content[JSON_TYPE].schema;
  const query = {
    properties: Object.fromEntries(parameters.map(({ name, schema }) => [name, schema])),
    required: parameters.filter((each) => each.required).map((each) => each.name),
  };
  const seen = new Set();
  const answer = (title, status) => fields(title, responses[status]?.content[JSON_TYPE]?.schema ?? {}, seen);
  const shapes = [...fields(body ? "Request" : "Query", body ?? query), ...answer("Answer", 200), ...answer("404", 404)];
  return element(
    "section",
    {},
    element("h2", {}, element("small", {}, method.toUpperCase()), " ", path),
    prose(description),
    element("div", { className: "columns" }, element("div", {}, ...shapes), trial(path, body, parameters)),
  );
}

const endpoints = Object.entries(api.paths).flatMap(([path, methods]) =>
  Object.entries(methods).map(([method, operation]) => endpoint(path, method, operation)),
);
document.querySelector("main").append(prose(`${api.info.description} A field marked ? may be left out.`), ...endpoints);
