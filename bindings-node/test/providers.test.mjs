import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { test } from "node:test";

import { open } from "./support.mjs";

const REPLIES = {
  messages: { type: "message", content: [{ type: "text", text: "From Messages." }], stop_reason: "end_turn" },
  responses: {
    status: "completed",
    output: [{ type: "message", role: "assistant", content: [{ type: "output_text", text: "From Responses." }] }],
  },
  completions: { choices: [{ message: { role: "assistant", content: "From Chat." }, finish_reason: "stop" }] },
};

/** A model that speaks every API, and keeps its requests. */
async function endpoint(t) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const { method, url, headers } = request;
    if (method !== "POST") return response.writeHead(404).end();
    requests.push({ url, headers, body: await json(request) });
    response.setHeader("content-type", "application/json").end(JSON.stringify(REPLIES[url.match(/(\w+)(\?|$)/)[1]]));
  });
  t.after(() => server.close().closeAllConnections());
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { requests, baseUrl: `http://127.0.0.1:${server.address().port}` };
}

test("a provider's type chooses its API", async (t) => {
  const { baseUrl, requests } = await endpoint(t);
  const provider = { type: "azure", baseUrl, apiKey: "azure-key", azure: { apiVersion: "2024-10-21" } };
  const { session } = await open(t, [], { provider, model: "large" });
  assert.equal((await session.run("Hi.")).finalText, "From Chat.");
  assert.equal(requests[0].url, "/openai/deployments/large/chat/completions?api-version=2024-10-21");
  assert.equal(requests[0].headers["api-key"], "azure-key");
});

test("setModel moves a conversation between named providers", async (t) => {
  const { baseUrl, requests } = await endpoint(t);
  const { session } = await open(t, [], {
    providers: [
      { name: "one", type: "anthropic", baseUrl, apiKey: "first-key" },
      { name: "two", wireApi: "responses", baseUrl, apiKey: "second-key" },
    ],
    models: [{ provider: "one", id: "small", wireModel: "small-1" }, { provider: "two", id: "large" }],
    model: "one/small",
  });
  assert.equal((await session.run("Hi.")).finalText, "From Messages.");
  await session.setModel("two/large", { reasoningEffort: "high" });
  assert.equal((await session.run("Again.")).finalText, "From Responses.");

  const [first, second] = requests;
  assert.deepEqual([first.url, first.headers["x-api-key"], first.body.model], ["/v1/messages", "first-key", "small-1"]);
  assert.deepEqual([second.headers.authorization, second.body.reasoning.effort], ["Bearer second-key", "high"]);
  assert.match(JSON.stringify(second.body.input), /From Messages/);
});

test("each provider's bearerTokenProvider gives the token for its requests", async (t) => {
  const { baseUrl, requests } = await endpoint(t);
  const bearerTokenProvider = async ({ providerName }) => `${providerName}-${requests.length}`;
  const { session } = await open(t, [], {
    provider: { baseUrl, bearerTokenProvider },
    providers: [{ name: "one", type: "anthropic", baseUrl, bearerTokenProvider }],
    models: [{ provider: "one", id: "small" }],
    model: "large",
  });
  await session.run("Hi.");
  await session.setModel("one/small");
  await session.run("Again.");
  assert.deepEqual(requests.map(({ headers }) => headers.authorization), ["Bearer default-0", "Bearer one-1"]);
});
