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
