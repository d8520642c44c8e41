import assert from "node:assert/strict";
import { test } from "node:test";

import { call } from "tenuto/testing";

import { open } from "./support.mjs";

test("a job is listed, read and stopped, and its end starts a run", async (t) => {
  const script = [
    call("bash", { command: "echo begun; sleep 60", background: true }),
    call("read_bash", { id: "job-1", until: "output", from_start: true }),
    "Started.",
    "It was stopped.",
  ];
  const { session } = await open(t, script, { availableTools: ["bash"], permissionRules: { allow: ["bash"] } });
  await session.run("Start it.");
  assert.deepEqual((await session.jobs()).map((job) => job.id), ["job-1"]);
  assert.deepEqual([await session.jobOutput("job-1"), await session.jobOutput("job-2")], ["begun\n", undefined]);
  assert.deepEqual([await session.stopJob("job-1"), await session.stopJob("job-1")], [true, false]);
  await session.waitForJobs();
  assert.equal((await session.transcript()).finalAssistantText, "It was stopped.");
});

test("a timer is added, listed and removed", async (t) => {
  const { session } = await open(t, []);
  const at = new Date("2999-01-31T09:00:00Z");
  const id = await session.addTimer("Follow up.", { at });
  assert.deepEqual((await session.timers()).map((timer) => [timer.id, timer.nextRunAt]), [[id, at.toISOString()]]);
  assert.deepEqual([await session.stopTimer(id), await session.stopTimer(id)], [true, false]);
  await assert.rejects(session.addTimer("Follow up.", { cron: "soon" }), { code: "invalid_params" });
});
