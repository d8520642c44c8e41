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

const City = z.object({ name: z.string().transform((it) => it.length) });
typeOf((await session.run({ prompt: "Which?", output: City })).output).is<{ name: number }>(true);
typeOf((await session.stream({ prompt: "Which?", output: City }).result()).output).is<{ name: number }>(true);
typeOf((await session.run({ prompt: "Which?", output: { type: "object" } })).output).is<unknown>(true);
// @ts-expect-error No output was asked for.
void (await session.run("Which?")).output;
typeOf(await session.ui.select("Which?", ["tea", "coffee"])).is<"tea" | "coffee" | null>(true);
await session.send({ prompt: "Look.", attachments: [{ type: "file", path: "a.txt" }] });
// @ts-expect-error A blob needs its type.
await session.send({ prompt: "Look.", attachments: [{ type: "blob", data: "" }] });
await client.answer({ sessionId: "one", requestId: "form" }, { action: "accept", content: { seats: 2 } });

await client.createSession({
  hooks: {
    onPreToolUse: ({ toolName }) => (toolName === "bash" ? { permissionDecision: "deny" } : undefined),
    onPostToolUse: async ({ toolResult }) => ({ modifiedResult: toolResult.textResultForLlm.trim() }),
    onSessionStart: ({ timestamp }, { signal }) => typeOf([timestamp, signal] as const).is<Started>(true),
  },
  onPermissionRequest(request) {
    typeOf(request.toolName).is<string>(true);
    if (request.kind === "write") typeOf(request.diff).is<string>(true);
    // @ts-expect-error Only a write has a diff.
    void request.diff;
    return { kind: "approve-for-session" };
  },
  onUserInputRequest: ({ choices }) => choices?.[0] ?? { answer: "Yes." },
  onElicitationRequest: () => ({ action: "decline" }),
  systemMessage: { mode: "customize", sections: { tone: { action: (text) => text.toUpperCase() } } },
  mcpServers: { files: { command: "files" }, tracker: { type: "http", url: "http://localhost/mcp" } },
  providers: [{ name: "azure", type: "azure", wireApi: "responses", azure: { apiVersion: "v1" } }],
  models: [{ provider: "azure", id: "large" }],
});
type Started = readonly [Date, AbortSignal];
// @ts-expect-error There is no such decision.
await client.createSession({ hooks: { onPreToolUse: () => ({ permissionDecision: "never" }) } });
// @ts-expect-error A server needs a command or a URL.
await client.createSession({ mcpServers: { files: { args: [] } } });

const seated = { seat: { workspace: "shop" }, handoff: { atPercent: 70 }, infiniteSessions: { enabled: false } };
typeOf(await (await client.resumeSession("lead", seated)).compact()).is<protocol.CompactionComplete>(true);
const worker = await client.seats.spawn({ workspace: "shop", label: "prices" }, { charter: "Check prices." });
await client.seats.send(worker, "Begin.");
await client.seats.despawn(worker);
// @ts-expect-error The label is required.
await client.seats.despawn({ workspace: "shop" });
