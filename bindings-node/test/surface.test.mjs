// Every public name is in surface.txt. What the generated files define is held by package.test.mjs.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { test } from "node:test";

import ts from "typescript";

const require = createRequire(import.meta.url);
const SNAPSHOT = new URL("surface.txt", import.meta.url);
const ENTRIES = ["tenuto", "tenuto/testing"];

const declarationsOf = (entry) => require.resolve(entry).replace(/\.js$/, ".d.ts");
const program = ts.createProgram(ENTRIES.map(declarationsOf), { module: ts.ModuleKind.Node16, noLib: true, types: [] });
const checker = program.getTypeChecker();

test("the public surface is that of the snapshot", () => {
  const found = [...new Set([...ENTRIES.flatMap((entry) => [...exportsOf(entry)]), ...errorClasses()])].sort();
  if (process.env.TENUTO_REWRITE_SURFACE) writeFileSync(SNAPSHOT, `${found.join("\n")}\n`);
  const kept = readFileSync(SNAPSHOT, "utf8").trimEnd().split("\n");
  const [removed, added] = [kept.filter((it) => !found.includes(it)), found.filter((it) => !kept.includes(it))];
  const changes = [...removed.map((it) => `- ${it}`), ...added.map((it) => `+ ${it}`)];
  assert.ok(changes.length === 0, ["If the change is meant, run `make -C e2e/surface`.", ...changes].join("\n"));
});

function* exportsOf(entry) {
  const values = Object.keys(require(entry));
  yield* values.map((name) => `${entry} ${name}`);
  for (const symbol of declaredBy(entry)) {
    const { declarations } = resolved(symbol);
    if (declarations.some(isGenerated) && /.Event$/.test(symbol.name)) continue;
    if (!values.includes(symbol.name)) yield `${entry} type ${symbol.name}`;
    const members = declarations.flatMap((node) => (isGenerated(node) ? [] : [...membersOf(node)]));
    yield* members.map((member) => symbol.name + member);
  }
}

function* membersOf(node) {
  for (const base of node.heritageClauses?.flatMap(({ types }) => types) ?? []) {
    const inner = resolved(checker.getSymbolAtLocation(base.expression))?.declarations?.find(isInner);
    yield* inner ? membersOf(inner) : [` < ${oneLine(base)}`];
  }
  if (ts.isTypeAliasDeclaration(node)) yield ` = ${oneLine(node.type)}`;
  else if (node.parameters) yield parametersOf(node);
  else {
    for (const member of node.members ?? node.type?.members ?? []) {
      const name = ts.isConstructorDeclaration(member) ? "constructor" : member.name?.getText();
      const taken = ts.isGetAccessor(member) ? "" : parametersOf(member);
      if (name && name !== "#private") yield `.${name}${member.questionToken ? "?" : ""}${taken}`;
    }
  }
}

function isInner(node) {
  const isExported = ENTRIES.some((entry) => declaredBy(entry).some(({ name }) => name === node.name.text));
  return ts.isInterfaceDeclaration(node) && !isExported && !isGenerated(node);
}

function isGenerated(node) {
  return node.getSourceFile().fileName.endsWith("/wire.d.ts");
}

function declaredBy(entry) {
  return checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(declarationsOf(entry))));
}

function resolved(symbol) {
  return symbol && symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;
}

/** A destructured parameter has no name, so its type stands for it. */
function parametersOf({ parameters }) {
  const show = ({ name, type, questionToken }) =>
    oneLine(ts.isIdentifier(name) ? name : type) + (questionToken ? "?" : "");
  return parameters ? `(${parameters.map(show).join(", ")})` : "";
}

function oneLine(node) {
  return node.getText().replace(/\/\*\*.*?\*\//gs, "").replace(/\s+/g, " ");
}

function errorClasses() {
  const { errorOf } = require("../lib/errors.js");
  const wire = program.getSourceFiles().find(isGenerated);
  const codes = wire.statements.find(({ name }) => name?.text === "ErrorCode").type.types;
  return codes.map(({ literal: { text } }) => `code ${text} ${errorOf(text, "").name}`);
}
