// One process asks for an approval and is killed. A second approves. A third finishes the run.
// Run it with no argument to see all three, or give `ask`, `approve` and `finish` in turn, as far apart as you like.

import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

import { defineTool, TenutoClient } from "tenuto";
import { call, ScriptedModel } from "tenuto/testing";
import { z } from "zod";

const refund = defineTool("refund", {
  description: "Pays an order's price back.",
  parameters: z.object({ order: z.number().int() }),
  handler({ order }, { callId }) {
    console.log(`Refunding order ${order}, with the idempotency key ${callId}`);
    return "Refunded";
  },
});

/** The key makes this safe to repeat: every process waits on the same message. */
async function requestRefund(client) {
  const { provider } = new ScriptedModel([call("refund", { order: 42 }), "Order 42 has been refunded."]);
  const session = await client.openSession("ticket-7", { provider, tools: [refund], permissions: "inbox" });
  return session.waitForRun(await session.send({ prompt: "Please refund order 42.", idempotencyKey: "refund-42" }));
}

const steps = {
  async ask(client) {
    console.log(`The run is ${(await requestRefund(client)).outcome}. Killing the runtime.`);
    await client.forceStop();
  },
  async approve(client) {
    for (const request of await client.listRequests()) {
      const { success } = await client.answer(request, { kind: "approve-once" }, { by: "support desk" });
      console.log(`Approved ${request.toolName}(${JSON.stringify(request.arguments)}): ${success}`);
    }
    await client.stop();
  },
  async finish(client) {
    const { finalText, outcome } = await requestRefund(client);
    console.log(finalText ?? `The run is ${outcome}.`);
    await client.stop();
  },
};

const [, script, step] = process.argv;
if (step) {
  await steps[step](new TenutoClient());
} else {
  const env = { ...process.env, TENUTO_HOME: mkdtempSync(join(tmpdir(), "tenuto-")) };
  for (const name of Object.keys(steps)) execFileSync(process.execPath, [script, name], { env, stdio: "inherit" });
  rmSync(env.TENUTO_HOME, { recursive: true });
}
