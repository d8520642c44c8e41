import { approveAll, type AssistantMessageEvent, defineTool, type protocol, TenutoClient, TenutoError } from "tenuto";
import { call, Harness } from "tenuto/testing";
import { z } from "zod";

type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
declare function typeOf<Actual>(value: Actual): { is<Expected>(proof: Same<Actual, Expected>): void };

const inferred = defineTool("inferred", {
  parameters: z.object({ city: z.string(), days: z.number().default(1) }),
  effect: "read",
  handler: (args, { callId, signal }) => {
    typeOf(args).is<{ city: string; days: number }>(true);
    typeOf([callId, signal] as const).is<readonly [string, AbortSignal]>(true);
  },
});
const plain = defineTool("plain", { parameters: { type: "object" }, handler: (it) => typeOf(it).is<unknown>(true) });
const stated = defineTool<{ n: number }>("stated", { parameters: { type: "object" }, handler: ({ n }) => n + 1 });
// @ts-expect-error There is no such effect.
defineTool("odd", { effect: "delete" });

await using harness = new Harness([call("plain"), "Done."]);
await using client = new TenutoClient();
await using session = await client.createSession({
  provider: harness.model.provider,
  tools: [inferred, plain, stated],
  onPermissionRequest: approveAll,
});

typeOf(await session.sendAndWait({ prompt: "Hi." }, 1000)).is<AssistantMessageEvent | undefined>(true);
session.on("assistant.message_delta", ({ data }) => typeOf(data.deltaContent).is<string>(true));
for await (const event of session.stream("Hi.")) {
  if (event.type === "tenuto.run_ended") typeOf(event.data.outcome).is<protocol.Outcome>(true);
}
// @ts-expect-error There is no such event.
session.on("assistant.mesage", () => {});

await session.rpc.suspend();
typeOf(await session.rpc.queue.pendingItems()).is<protocol.QueueItems>(true);
typeOf(await client.call("tenuto.status", { sessionId: "one" })).is<protocol.Status>(true);
// @ts-expect-error The name is required.
await session.rpc.name.set({});

typeOf(new TenutoError("timeout", "Late.").code).is<protocol.ErrorCode>(true);

const thread = await client.threads.create({ title: "Capitals", prompt: "Of Norway?", tools: [defineTool("ask", {})] });
typeOf(await thread.wait({ signal: AbortSignal.timeout(1000) })).is<protocol.RunReport>(true);
typeOf(await thread.wait(await thread.send("Of Peru?"), { timeoutMs: 1 })).is<protocol.RunReport>(true);
typeOf(thread.info.state).is<protocol.ThreadState>(true);
// @ts-expect-error The title is required.
await client.threads.create({ prompt: "Hi." });

const seated = { seat: { workspace: "shop" }, handoff: { atPercent: 70 }, infiniteSessions: { enabled: false } };
typeOf(await (await client.resumeSession("lead", seated)).compact()).is<protocol.CompactionComplete>(true);
const worker = await client.seats.spawn({ workspace: "shop", label: "prices" }, { charter: "Check prices." });
await client.seats.send(worker, "Begin.");
await client.seats.despawn(worker);
// @ts-expect-error The label is required.
await client.seats.despawn({ workspace: "shop" });
