// Writes src/wire.ts and src/events.ts from `tenuto schema`. Usage: node scripts/generate.mjs EXECUTABLE

import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

const HEADER = "// Generated from `tenuto schema` by `make generate`. Do not edit.";
const WIDTH = 120;
/** Called directly, these would go behind the back of the client, which tracks connections and attachments. */
const MANAGED = ["connect", "session.create", "session.resume", "session.detach", "session.destroy", "tenuto.release"];
/** The event unions take these names, and are made from `events`. */
const REPLACED = ["Event", "SessionEvent"];

/** Gives each file's URL and text. */
export function generate(executable) {
  const { $defs, methods, events } = JSON.parse(execFileSync(executable, ["schema"], { encoding: "utf8" }));
  const open = Object.entries(methods).filter(([name]) => !MANAGED.includes(name));
  const takesSession = ([, { params }]) => $defs[nameOf(params)].required?.includes("sessionId");
  const ofSession = open.filter((method) => takesSession(method) || method[0] === "session.options.update");
  const ofClient = open.filter((method) => !method[0].startsWith("session.") || !ofSession.includes(method));
  const sections = [
    HEADER,
    ...Object.entries($defs).flatMap(([name, schema]) => (REPLACED.includes(name) ? [] : declare(name, schema))),
    ...eventTypes($defs.Event, events),
    `export interface Methods ${block(open.map(methodEntry), "")}`,
    `export interface ClientRpc ${rpcTree(ofClient, $defs, false)}`,
    `export interface SessionRpc ${rpcTree(ofSession, $defs, true)}`,
    `export const CLIENT_METHODS = ${list(ofClient)};`,
    `export const SESSION_METHODS = ${list(ofSession)};`,
  ];
  // TypeScript would silently merge two interfaces of one name.
  const declared = sections.flatMap((text) => text.match(/(?<=^(?:export )?(?:interface|type) )\w+/m) ?? []);
  const repeated = declared.find((name, place) => declared.indexOf(name) !== place);
  if (repeated) throw new Error(`Two types would be named ${repeated}. Rename one in the protocol.`);
  const names = ["SessionEvent", ...Object.keys(events).map(eventName)].map((name) => `${name},`);
  const files = { wire: sections, events: [HEADER, `export type ${block(names, "")} from "./wire.js";`] };
  return Object.entries(files).map(([name, parts]) => {
    return [new URL(`../src/${name}.ts`, import.meta.url), `${parts.join("\n\n")}\n`];
  });
}

function declare(name, schema) {
  const head = comment(schema.description, "");
  const branches = branchesOf(schema);
  if (schema.properties && !branches) return `${head}export interface ${name} ${fields(schema, "")}`;
  if (branches?.every((branch) => branch.properties)) {
    const variants = branches.map((it) => `\n  ${comment(it.description, "  ")}| ${typeOf(it, "    ")}`).join("");
    const type = schema.properties ? ` ${fields(schema, "")} & (${variants}\n)` : variants;
    return `${head}export type ${name} =${type};`;
  }
  return head + union(`export type ${name} =`, alternatives(schema, ""));
}

function eventTypes(envelope, events) {
  const common = Object.entries(envelope.properties).filter(([name]) => name !== "type" && name !== "data");
  const named = Object.entries(events).map(([kind, data]) => [eventName(kind), kind, data]);
  return [
    `interface EventBase ${fields({ ...envelope, properties: Object.fromEntries(common) }, "")}`,
    ...named.map(([name, kind, data]) => {
      return `export interface ${name} extends EventBase ${block([`type: "${kind}";`, `data: ${typeOf(data)};`], "")}`;
    }),
    comment(envelope.description, "") + union("export type SessionEvent =", named.map(([name]) => name)),
  ];
}

/** The stock SDK's names: `session.idle` is `IdleEvent`, and `tool.execution_start` is `ToolExecutionStartEvent`. */
function eventName(kind) {
  const words = kind.replace(/^(session|tenuto)\./, "").split(/[._]/);
  return `${words.map((word) => word[0].toUpperCase() + word.slice(1)).join("")}Event`;
}

function methodEntry([name, { params, result }]) {
  return `${key(name)}: { params: ${typeOf(params)}; result: ${typeOf(result)} };`;
}

/** Dotted names as nested objects. With `bound`, the session's id and the prefix `session.` are implied. */
function rpcTree(methods, $defs, bound) {
  const signature = (name, { params, result }) => {
    const { properties = {}, required = [] } = $defs[nameOf(params)];
    const isGiven = (field) => !bound || field !== "sessionId";
    const type = bound ? `Omit<${typeOf(params)}, "sessionId">` : typeOf(params);
    const parameter = `params${required.some(isGiven) ? "" : "?"}: ${type}`;
    return `${name}(${Object.keys(properties).some(isGiven) ? parameter : ""}): Promise<${typeOf(result)}>;`;
  };
  const branch = (entries, indent) => {
    const members = [...new Set(entries.map(([path]) => path[0]))].map((name) => {
      const below = entries.filter(([path]) => path[0] === name).map(([path, method]) => [path.slice(1), method]);
      const [[rest, method]] = below;
      if (rest.length > 0) return `${name}: ${branch(below, `${indent}  `)};`;
      return comment(method.description, `${indent}  `) + signature(name, method);
    });
    return block(members, indent);
  };
  const pathOf = (name) => (bound ? name.replace(/^session\./, "") : name).split(".");
  return branch(methods.map(([name, method]) => [pathOf(name), method]), "");
}

function fields({ properties, required = [] }, indent) {
  const inner = `${indent}  `;
  const members = Object.entries(properties).map(([name, schema]) => {
    const isRequired = required.includes(name);
    // The runtime leaves an absent field out, and never sends it as null.
    const types = alternatives(schema, inner).filter((type) => isRequired || type !== "null");
    return `${comment(schema.description, inner)}${key(name)}${isRequired ? "" : "?"}: ${types.join(" | ")};`;
  });
  return block(members, indent);
}

function typeOf(schema, indent = "") {
  return alternatives(schema, indent).join(" | ");
}

function alternatives(schema, indent) {
  if (schema.$ref && schema.properties) return [`${nameOf(schema)} & ${fields(schema, indent)}`];
  if (schema.$ref) return [nameOf(schema) === "Event" ? "SessionEvent" : nameOf(schema)];
  if (schema.const !== undefined || schema.enum) return (schema.enum ?? [schema.const]).map((it) => JSON.stringify(it));
  const variants = branchesOf(schema)?.flatMap((branch) => alternatives(branch, indent));
  if (variants) return schema.properties ? [`${fields(schema, indent)} & (${variants.join(" | ")})`] : variants;
  if (schema.allOf) throw new Error(`The generator cannot read allOf: ${JSON.stringify(schema)}`);
  return [schema.type ?? "unknown"].flat().map((type) => {
    if (type === "integer") return "number";
    if (type === "array") return typeOf(schema.items ?? true, indent).replace(/^.* \| .*$/s, "($&)") + "[]";
    if (type !== "object") return type;
    if (schema.properties) return fields(schema, indent);
    return `Record<string, ${typeOf(schema.additionalProperties ?? true, indent)}>`;
  });
}

/** Beside `properties`, these are the variants of a flattened enum, and a value has the fields of both. */
function branchesOf(schema) {
  return schema.anyOf ?? schema.oneOf;
}

function nameOf({ $ref }) {
  return $ref.split("/").at(-1);
}

function key(name) {
  return /^\w+$/.test(name) ? name : JSON.stringify(name);
}

function block(members, indent) {
  return `{\n${members.map((member) => `${indent}  ${member}\n`).join("")}${indent}}`;
}

function union(head, types) {
  const line = `${head} ${types.join(" | ")};`;
  return line.length <= WIDTH ? line : `${head}${types.map((type) => `\n  | ${type}`).join("")};`;
}

function list(methods) {
  return `[\n${methods.map(([name]) => `  "${name}",\n`).join("")}] as const`;
}

/** Ends at the indentation where the thing that it describes begins. */
function comment(text, indent) {
  if (!text) return "";
  const overflow = new RegExp(`^(?=.{${WIDTH - indent.length - 2}})(.{1,${WIDTH - indent.length - 3}}) `, "gm");
  const lines = text.replaceAll("*/", "*\\/").replace(overflow, "$1\n").split("\n");
  if (lines.length === 1 && indent.length + text.length + 7 <= WIDTH) return `/** ${lines[0]} */\n${indent}`;
  return `/**\n${lines.map((line) => `${indent} * ${line}`.trimEnd()).join("\n")}\n${indent} */\n${indent}`;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  for (const [file, text] of generate(process.argv[2])) writeFileSync(file, text);
}
