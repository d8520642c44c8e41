import assert from "node:assert/strict";
import { test } from "node:test";

import { call } from "tenuto/testing";

import { open } from "./support.mjs";

test("only a handler's approval ends plan mode", async (t) => {
  const script = [call("exit_plan_mode", { summary: "Paint it.", plan: "1. Paint." }), "Done."];
  for (const [answer, mode] of [
    [true, "interactive"],
    [{ approved: false, feedback: "Sand it first." }, "plan"],
  ]) {
    const asked = [];
    const onExitPlanModeRequest = ({ planContent }) => (asked.push(planContent), answer);
    const { session } = await open(t, script, { onExitPlanModeRequest });
    await session.setMode("plan");
    await session.run("Paint.");
    assert.deepEqual([asked, await session.getMode()], [["1. Paint."], mode]);
  }
});

test("the to-do list can be read", async (t) => {
  const script = [call("update_todos", { todos: [{ title: "Paint", status: "done" }] }), "Done."];
  const { session } = await open(t, script, { availableTools: ["update_todos"] });
  await session.run("Paint.");
  assert.deepEqual(await session.todos(), [{ id: "1", title: "Paint", status: "done" }]);
});
