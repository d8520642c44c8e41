import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";

import { Harness } from "tenuto/testing";

import { ALWAYS, folderFor, node, ROOT, script } from "./support.mjs";

/** A home whose default model answers everything. */
function options(t) {
  const harness = new Harness([ALWAYS]);
  t.after(() => harness.stop());
  return { env: { TENUTO_HOME: harness.home }, signal: t.signal };
}

async function output({ ended }) {
  const { code, stdout, stderr } = await ended;
  assert.deepEqual({ code, stderr }, { code: 0, stderr: "" });
  return stdout;
}

const example = (t, name, ...args) => node([join("examples", "node", name), ...args], options(t));

describe("examples/node", () => {
  test("the first agent answers, in under 15 lines", async (t) => {
    assert.equal(await output(example(t, "first-agent.mjs")), "Take an umbrella.\n");
    assert.ok(readFileSync(join(ROOT, "examples/node/first-agent.mjs"), "utf8").trimEnd().split("\n").length < 15);
  });

  test("the first agent is the manual's program", () => {
    const source = readFileSync(join(ROOT, "examples/node/first-agent.mjs"), "utf8");
    assert.ok(readFileSync(join(ROOT, "docs/node.md"), "utf8").includes(`\`\`\`js\n${source}\`\`\`\n`));
  });

  test("a lead spawns two workers, hears from both, and publishes what they found", async (t) => {
    assert.deepEqual((await output(example(t, "lead-and-workers.mjs"))).trimEnd().split("\n"), [
      "lead -> prices: Check the totals.",
      "lead -> wording: Check the labels.",
      "prices -> lead: VAT is added twice.",
      "wording -> lead: The Pay button says Submit.",
      "Published: The Pay button says Submit.",
      "Published: VAT is added twice.",
      "Seats left: lead",
    ]);
  });

  test("an approval is answered by another process after a kill, and the tool runs once", async (t) => {
    const lines = (await output(example(t, "approval-after-restart.mjs"))).trimEnd().split("\n");
    assert.deepEqual(lines.map((line) => line.replace(/ [\da-f-]{36}$/, "")), [
      "The run is waiting. Killing the runtime.",
      'Approved refund({"order":42}): true',
      "Refunding order 42, with the idempotency key",
      "Order 42 has been refunded.",
    ]);
  });

  test("the Stop button reaches the tool, and the session goes on", async (t) => {
    const program = example(t, "stop-button.mjs");
    await program.printed("Press Enter");
    program.child.stdin.write("\n");
    const printed = await output(program);
    for (const words of ["Removed the partial upload.", "[aborted]", "stopped it.[completed]"]) {
      assert.ok(printed.includes(words), printed);
    }
  });

  test("an agent fixes a failing test with the built-in tools", async (t) => {
    // With this variable, the agent's `node --test` would report to this test runner.
    const { env, signal } = options(t);
    const program = node(["examples/node/fix-a-test.mjs"], { env: { ...env, NODE_TEST_CONTEXT: undefined }, signal });
    const printed = await output(program);
    assert.match(printed, /^> bash\n# fail 1\n> grep\n> edit\n[^]*^\+.*a \+ b;\n> bash\n# fail 0\n/m);
    assert.ok(printed.endsWith("Fixed sum.mjs: It subtracted.\n"), printed);
  });

  test("the bundle runs away from the checkout", async (t) => {
    const cwd = folderFor(t);
    await output(example(t, "bundle.mjs", cwd));
    const bundled = node(["agent.mjs"], { cwd, env: { ...options(t).env, TENUTO_BIN: "" } });
    assert.equal(await output(bundled), "Take an umbrella.\n");
  });
});

// Each `js` block is a whole program. A `text` block straight after it is what it prints.
test("the programs in docs/node.md run", async (t) => {
  const blocks = /^```(?:js|javascript)\n(.*?)^```\n(?:\n```text\n(.*?)^```)?/gms;
  const programs = [...readFileSync(join(ROOT, "docs/node.md"), "utf8").matchAll(blocks)];
  assert.ok(programs.length > 0);
  for (const [, source, expected] of programs) {
    const printed = await output(script(source, options(t)));
    if (expected) assert.equal(printed, expected);
  }
});
