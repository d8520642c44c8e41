import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { test } from "node:test";

import { build } from "esbuild";
import * as imported from "tenuto";

import { generate } from "../scripts/generate.mjs";
import { folderFor, node, ROOT, start } from "./support.mjs";

const require = createRequire(import.meta.url);
const PROGRAM = `
  import { runtimePath, TenutoClient } from "tenuto";
  const client = new TenutoClient();
  client.ping().then(() => client.stop()).then(() => console.log(runtimePath()));`;

function bundle(outfile, format) {
  const stdin = { contents: PROGRAM, resolveDir: ROOT };
  return build({ stdin, outfile, format, bundle: true, minify: true, platform: "node", logLevel: "silent" });
}

function run(t, file, env) {
  return node([file], { cwd: folderFor(t), env: { TENUTO_BIN: "", TENUTO_HOME: folderFor(t), ...env } }).ended;
}

/** Copies what package.json says is shipped into a project's node_modules. */
function install(project) {
  const installed = join(project, "node_modules", "tenuto");
  for (const path of ["package.json", ...require("tenuto/package.json").files]) {
    cpSync(join(ROOT, path), join(installed, path), { recursive: true });
  }
  return join(installed, "bindings-node", "lib", "tenuto-native", "tenuto");
}

test("the generated types are those of the runtime's schema", () => {
  for (const [file, text] of generate(imported.runtimePath())) {
    assert.ok(readFileSync(file, "utf8") === text, `${file} is out of date. Run \`make -C bindings-node generate\`.`);
  }
});

test("the package has the runtime's version, and no dependency", async (t) => {
  const { version, dependencies } = require("tenuto/package.json");
  assert.deepEqual([version, dependencies], [(await (await start(t)).client.getStatus()).version, undefined]);
});

test("import and require give the same objects", async () => {
  for (const name of ["tenuto", "tenuto/testing"]) {
    const [required, namespace] = [require(name), await import(name)];
    assert.ok(Object.keys(required).length > 0);
    for (const key of Object.keys(required)) assert.equal(namespace[key], required[key], key);
  }
});

test("the declarations check in strict ESM and CommonJS programs", () => {
  const project = join(ROOT, "bindings-node", "test", "types");
  execFileSync(process.execPath, [require.resolve("typescript/bin/tsc"), "--project", project], { stdio: "inherit" });
});

for (const [format, name] of [["esm", "main.mjs"], ["cjs", "main.cjs"]]) {
  test(`a bundle in ${format} format finds the runtime beside it, or says how to put it there`, async (t) => {
    const folder = join(folderFor(t), "with space");
    assert.deepEqual((await bundle(join(folder, name), format)).warnings, []);
    assert.match((await run(t, join(folder, name))).stderr, /LaunchError.*`copyRuntime`/);
    imported.copyRuntime(folder);
    assert.equal((await run(t, join(folder, name))).stdout.trim(), join(folder, "tenuto-native", "tenuto"));
  });

  test(`a bundle in ${format} format finds the runtime in node_modules`, async (t) => {
    const project = folderFor(t);
    await bundle(join(project, "out", name), format);
    const executable = install(project);
    assert.equal((await run(t, join(project, "out", name))).stdout.trim(), executable);
  });
}

test("code under app.asar takes the runtime from app.asar.unpacked", async (t) => {
  const resources = folderFor(t);
  const packed = install(join(resources, "app.asar"));
  const unpacked = packed.replace("app.asar", "app.asar.unpacked");
  mkdirSync(join(unpacked, "../.."), { recursive: true });
  renameSync(join(packed, ".."), join(unpacked, ".."));
  writeFileSync(join(resources, "app.asar", "main.mjs"), PROGRAM);
  assert.equal((await run(t, join(resources, "app.asar", "main.mjs"))).stdout.trim(), unpacked);
});

test("TENUTO_BIN overrides the executable, and an addon that does not load is named", async (t) => {
  const project = folderFor(t);
  const [executable, main] = [install(project), join(project, "main.mjs")];
  writeFileSync(main, PROGRAM);
  renameSync(executable, join(project, "other"));
  assert.equal((await run(t, main, { TENUTO_BIN: join(project, "other") })).stdout.trim(), join(project, "other"));
  writeFileSync(join(executable, "../addon.node"), "for another platform");
  assert.match((await run(t, main)).stderr, /LaunchError.*addon\.node.*Install a build of Tenuto for/);
});
