// Holds the schema of every method and event that Tenuto shares with the stock SDK to that SDK's published types.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

import ts from "typescript";

import { EXECUTABLE } from "./support.js";

/** These share a type with a place where the field is optional. */
const ALWAYS_SET = [
  "tools.list.tools[].description",
  "session.tools.execute.resultType",
  "session.agent.select.agent",
  "subagent.failed.error",
  // These are sent as `null` where there is no value.
  "session.plan.read.content",
  "session.plan.read.path",
  // Commands and sub-agents share a type, and each kind has all of its own fields.
  ...["list.tasks[]", "getCurrentPromotable.task", "promoteCurrentToBackground.task"].flatMap((task) =>
    ["command", "attachmentMode", "agentType", "prompt"].map((field) => `session.tasks.${task}.${field}`),
  ),
  "session.tasks.getProgress.progress.recentOutput",
  "session.tasks.getProgress.progress.recentActivity",
];
const ALWAYS_EMPTY = ["session.plan.readSqlTodosWithDependencies.dependencies"];

const generated = fileURLToPath(new URL("node_modules/@github/copilot-sdk/dist/generated/", import.meta.url));
const schema = JSON.parse(execFileSync(EXECUTABLE, ["schema"], { maxBuffer: 1 << 24 }));
const program = ts.createProgram([`${generated}rpc.d.ts`, `${generated}session-events.d.ts`], { strict: true });
const checker = program.getTypeChecker();

function exported(file, name) {
  const exports = checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(generated + file)));
  return exports.find((symbol) => symbol.name === name);
}

/** The stock SDK's signature of a method, whose name on the wire is its path in the SDK. */
function signatureOf(method) {
  const path = method.split(".");
  const maker = path[0] === "session" ? (path.shift(), "createSessionRpc") : "createServerRpc";
  let type = checker.getTypeOfSymbol(exported("rpc.d.ts", maker)).getCallSignatures()[0].getReturnType();
  for (const name of path) {
    const property = type.getProperty(name);
    if (!property) return undefined;
    type = checker.getTypeOfSymbol(property);
  }
  return type.getCallSignatures()[0];
}

/** The cases of one of our schemas, with references followed. */
function casesOf(ours) {
  if (ours.$ref) return casesOf(schema.$defs[ours.$ref.split("/").pop()]);
  const cases = ours.anyOf ?? ours.oneOf;
  if (!cases) return ours.type === "null" ? [] : [ours];
  return cases.flatMap(casesOf).map((one) => ({
    ...one,
    properties: { ...ours.properties, ...one.properties },
    required: [...(ours.required ?? []), ...(one.required ?? [])],
  }));
}

const isOptional = (symbol) => (symbol.flags & ts.SymbolFlags.Optional) !== 0;
const membersOf = (type) => (type.isUnion() ? type.types : [type]);

/** What a program that trusts the stock type could miss, or be surprised by, in a value of our schema. */
function faultsOfValue(ours, stock, path, depth = 0) {
  const members = membersOf(checker.getNonNullableType(stock));
  // Events have a test of their own.
  if (path.endsWith(".events[]")) return [];
  if (depth > 5 || members.some((it) => it.flags & (ts.TypeFlags.Any | ts.TypeFlags.Unknown))) return [];
  return casesOf(ours).flatMap((one) => {
    const tag = ["type", "kind"].find((name) => one.properties?.[name] && members.length > 1);
    const words = tag && casesOf(one.properties[tag]).flatMap((it) => it.enum ?? it.const ?? []);
    if (words?.length) {
      return words.flatMap((word) => {
        const member = members.find((it) => checker.getTypeOfSymbol(it.getProperty(tag)).value === word);
        const tagged = { ...one, properties: { ...one.properties, [tag]: { const: word } } };
        return member ? faultsOfCase(tagged, member, members, path, depth) : [`${path}.${tag} may be "${word}"`];
      });
    }
    const faults = members.map((member) => faultsOfCase(one, member, members, path, depth));
    return faults.sort((a, b) => a.length - b.length)[0] ?? [];
  });
}

function faultsOfCase(ours, stock, alternatives, path, depth) {
  const type = [ours.type].flat().find((it) => it !== "null");
  const words = ours.enum ?? (ours.const === undefined ? undefined : [ours.const]);
  if (words && alternatives.every((it) => it.isStringLiteral())) {
    const unknown = words.filter((word) => !alternatives.some((it) => it.value === word));
    return unknown.map((word) => `${path} may be "${word}"`);
  }
  const flags = { string: ts.TypeFlags.StringLike, boolean: ts.TypeFlags.BooleanLike };
  const wanted = type === "integer" || type === "number" ? ts.TypeFlags.NumberLike : flags[type];
  if (wanted) return stock.flags & wanted ? [] : [`${path} is a ${type}`];
  if (type === "array") {
    if (!checker.isArrayType(stock)) return [`${path} is an array`];
    if (ALWAYS_EMPTY.includes(path)) return [];
    return faultsOfValue(ours.items, checker.getTypeArguments(stock)[0], `${path}[]`, depth + 1);
  }
  if (!ours.properties) return [];
  return stock.getProperties().flatMap((property) => {
    const inner = `${path}.${property.name}`;
    const own = ours.properties[property.name];
    const isSent = ours.required?.includes(property.name) || own?.default !== undefined || ALWAYS_SET.includes(inner);
    const isMissing = !isOptional(property) && !isSent;
    const faults = own ? faultsOfValue(own, checker.getTypeOfSymbol(property), inner, depth + 1) : [];
    return isMissing ? [`${inner} may be missing`, ...faults] : faults;
  });
}

const shared = Object.entries(schema.methods).filter(([method]) => signatureOf(method));

test("every result has what the stock SDK's type promises", () => {
  assert.ok(shared.length > 30);
  const faults = shared.flatMap(([method, { result }]) => {
    const stock = checker.getAwaitedType(signatureOf(method).getReturnType());
    return stock.flags & ts.TypeFlags.Void ? [] : faultsOfValue(result, stock, method);
  });
  assert.deepEqual(faults, []);
});

test("every event has what the stock SDK's type promises", () => {
  const events = checker.getDeclaredTypeOfSymbol(exported("session-events.d.ts", "SessionEvent")).types;
  const faults = events.flatMap((event) => {
    const name = checker.getTypeOfSymbol(event.getProperty("type")).value;
    const ours = schema.events[name];
    return ours ? faultsOfValue(ours.data ?? ours, checker.getTypeOfSymbol(event.getProperty("data")), name) : [];
  });
  assert.deepEqual(faults, []);
});

test("no method demands a param that the stock SDK may leave out", () => {
  const faults = shared.flatMap(([method, { params }]) => {
    const [parameter] = signatureOf(method).parameters;
    const stock = parameter && checker.getNonNullableType(checker.getTypeOfSymbol(parameter));
    const isSent = (name) => name === "sessionId" || (stock?.getProperty(name) && !isOptional(stock.getProperty(name)));
    const required = casesOf(params).flatMap((one) => one.required ?? []);
    return required.filter((name) => !isSent(name)).map((name) => `${method} demands ${name}`);
  });
  assert.deepEqual(faults, []);
});
