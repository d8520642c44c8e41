import assert from "node:assert/strict";
import { test } from "node:test";

import { DispatchFailedError, SeatError, SeatTakenError, ToolSet, UnknownTargetError } from "tenuto";
import { call } from "tenuto/testing";

import { ALWAYS, nextEvent, quickTool, start } from "./support.mjs";

const toml = '[workspaces.shop]\npath = "."\nmax_workers = 1\n[workspaces.site]\npath = "."\norg = "acme"';
const [LEAD, PRICES] = ["lead", "prices"].map((label) => ({ workspace: "shop", label }));
const FOR_ALL = ["seats_list", "seats_send", "seats_whoami"];
const FOR_LEADS = [...FOR_ALL, "seats_despawn", "seats_spawn", "seats_update"].sort();
const nameOf = ({ workspace, label }) => `${workspace}/${label}`;

test("a seat, taken at create or at resume, brings the seat tools, and no seat brings none", async (t) => {
  const { client, model } = await start(t, [ALWAYS], { toml });
  const offeredTo = async (session) => {
    await session.run("Hi.");
    return Object.keys(model.requests.at(-1).tools).sort();
  };
  const lead = await client.createSession({ seat: { workspace: "shop" }, tools: [quickTool("own")] });
  assert.deepEqual(await offeredTo(lead), ["own", ...FOR_LEADS]);
  assert.equal(nameOf(await client.seats.whoami(lead.sessionId)), "shop/lead");

  const plain = await client.createSession();
  assert.deepEqual([await offeredTo(plain), await client.seats.whoami(plain.sessionId)], [[], undefined]);
  await plain.disconnect();
  assert.deepEqual(await offeredTo(await client.resumeSession(plain.sessionId, { seat: PRICES })), FOR_ALL);

  const availableTools = new ToolSet().addSeat("seats_list");
  const narrow = await client.createSession({ seat: { workspace: "site" }, availableTools });
  assert.deepEqual(await offeredTo(narrow), ["seats_list"]);
});

test("a session's model writes to a sleeping lead, whose reply comes back as a run", async (t) => {
  const replies = [
    { when: "Ask the site", ...call("seats_send", { workspace: "site", message: "Are you up?" }) },
    { when: "Are you up?", ...call("seats_send", { workspace: "shop", message: "Wide awake." }) },
    ALWAYS,
  ];
  const { client } = await start(t, replies, { toml });
  const lead = await client.createSession({ seat: LEAD });
  const seats = (await client.seats.list()).map((seat) => [nameOf(seat), seat.org, seat.state]);
  assert.deepEqual(seats, [["shop/lead", "default", "running"], ["site/lead", "acme", "sleeping"]]);
  await lead.run("Ask the site.");
  for await (const { type, data } of lead.events({ after: 0 })) {
    if (type === "user.message" && data.content.includes("Wide awake.")) break;
  }
  const { text, mail } = (await lead.transcript()).messages.find((message) => message.mail);
  assert.deepEqual([text, nameOf(mail.from), mail.hops], ["Wide awake.", "site/lead", 2]);
});

test("a client spawns, writes to, updates and despawns a worker, which survives a kill", async (t) => {
  const harness = await start(t, [ALWAYS], { toml });
  const { seats, threads } = harness.client;
  const worker = await seats.spawn(PRICES, { charter: "Check prices." });
  await harness.killAndRestart();
  assert.deepEqual((await seats.list({ workspace: "shop" })).map(nameOf), ["shop/lead", "shop/prices"]);

  await seats.update(worker, { charter: "Check taxes." });
  const thread = await threads.get(worker.sessionId);
  const { messageId } = await seats.send(worker, "Begin.", { confirm: true });
  assert.equal((await thread.wait(messageId)).finalText, "Done.");
  assert.match(harness.model.requests.at(-1).texts("system").join(), /Check taxes/);
  assert.deepEqual((await seats.mail(PRICES)).map((it) => [it.messageId, it.state]), [[messageId, "delivered"]]);

  await seats.despawn(worker);
  assert.deepEqual((await seats.list({ workspace: "shop" })).map(nameOf), ["shop/lead"]);
  assert.equal((await thread.transcript()).finalAssistantText, "Done.");
});

test("mail can come from a session's seat, is stored once under a key, and is listed newest first", async (t) => {
  const { client } = await start(t, [ALWAYS], { toml });
  const [lead, worker] = [await client.createSession({ seat: LEAD }), await client.createSession({ seat: PRICES })];
  const arrived = nextEvent(lead, "user.message");
  const options = { sessionId: worker.sessionId, idempotencyKey: "key" };
  const send = () => client.seats.send({ workspace: "shop" }, "First.", options);
  assert.deepEqual([(await send()).alreadyPresent, (await send()).alreadyPresent], [false, true]);
  assert.match((await arrived).data.content, /First\./);
  await client.seats.send(PRICES, "Second.");
  const mail = await client.seats.mail();
  assert.deepEqual(mail.map(({ text, from }) => [text, from]), [["Second.", undefined], ["First.", PRICES]]);
  assert.deepEqual((await client.seats.mail({ limit: 1 })).map(({ text }) => text), ["Second."]);
});

test("each refusal about a seat has its class and code", async (t) => {
  const { client } = await start(t, [{ when: "", hang: true }], { toml });
  const [{ seats }, charter] = [client, "Work."];
  const refused = (attempt, Class, code) => assert.rejects(attempt, (it) => it instanceof Class && it.code === code);
  await client.createSession({ seat: LEAD });
  await refused(client.createSession({ seat: LEAD }), SeatTakenError, "seat_taken");
  await refused(seats.send(PRICES, "Hello?"), UnknownTargetError, "unknown_target");
  await refused(seats.spawn(LEAD, { charter }), SeatError, "reserved_label");
  await seats.spawn(PRICES, { charter, kick: "Begin." });
  await refused(seats.spawn({ ...PRICES, label: "other" }, { charter }), SeatError, "too_many_workers");
  const flood = async () => {
    for (let count = 0; count < 200; count++) await seats.send(PRICES, "More.");
  };
  await refused(flood, DispatchFailedError, "dispatch_failed");

  await assert.rejects(seats.despawn({ workspace: "shop" }), /no `label`/);
  await assert.rejects(seats.despawn(LEAD, { signal: AbortSignal.abort() }), { name: "AbortError" });
  assert.ok((await seats.list())[0].sessionId);
});
