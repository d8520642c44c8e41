// An agent runs a failing test, finds the fault, mends it and reports, with the built-in tools.

import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

import { TenutoClient } from "tenuto";
import { call, ScriptedModel } from "tenuto/testing";
import { z } from "zod";

const project = mkdtempSync(join(tmpdir(), "project-"));
const TEST = 'import assert from "node:assert";\nimport { sum } from "./sum.mjs";\nassert.equal(sum(2, 3), 5);\n';
writeFileSync(join(project, "sum.mjs"), "export const sum = (a, b) => a - b;\n");
writeFileSync(join(project, "sum.test.mjs"), TEST);

const runTests = call("bash", { command: "node --test --test-reporter=tap" });
const model = new ScriptedModel([
  runTests,
  call("grep", { pattern: "const sum", output_mode: "content" }),
  call("edit", { path: "sum.mjs", old_str: "a - b", new_str: "a + b" }),
  runTests,
  JSON.stringify({ file: "sum.mjs", cause: "It subtracted." }),
]);

const client = new TenutoClient();
try {
  const session = await client.createSession({
    provider: model.provider,
    workingDirectory: project,
    availableTools: ["builtin:*"],
    permissionRules: { allow: ["read(**)", "bash(node --test *)"], deny: ["write(**/*.test.mjs)"] },
    budget: { maxTurns: 20 },
    onPermissionRequest(request) {
      if (request.kind !== "write") return { kind: "reject", feedback: "Only read, edit and run the tests." };
      console.log(request.diff.trimEnd());
      return { kind: "approve-for-session" };
    },
    hooks: {
      onPreToolUse: ({ toolName }) => console.log(`> ${toolName}`),
      onPostToolUse({ toolResult }) {
        const summary = toolResult.textResultForLlm.match(/^# fail \d+/m);
        if (summary) console.log(summary[0]);
      },
    },
  });
  const Report = z.object({ file: z.string(), cause: z.string() });
  const { output } = await session.run({ prompt: "A test fails. Fix the code.", output: Report });
  console.log(`Fixed ${output.file}: ${output.cause}`);
} finally {
  await client.stop();
  rmSync(project, { recursive: true });
}
