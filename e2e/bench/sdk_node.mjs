// Tenuto's Node SDK beside the stock one: the same program on the same executable, in alternating processes.
//
// Usage: make -C bindings-node bench. CPU is that of the application's process, with all of its threads and without
// the runtime. Each figure is the median of the rounds.

const ROUNDS = Number(process.env.ROUNDS ?? 9);
const TURNS = 200;
const BURST = 5000;
const DRIPS = 500;

function cpuMicros() {
  const { user, system } = process.cpuUsage();
  return user + system;
}

function check(condition, what) {
  if (!condition) throw new Error(`The benchmark went wrong: ${what}.`);
}

/** Nothing that an SDK needs is imported before the clocks are read. */
async function measure(entry, className, path, baseDirectory, baseUrl) {
  const [began, cpuBefore] = [performance.now(), cpuMicros()];
  const sdk = await import(entry);
  const client = new sdk[className]({ connection: sdk.RuntimeConnection.forStdio({ path }), baseDirectory });
  await client.start();
  const figures = {
    "Import and connect, ms": performance.now() - began,
    "Import and connect, CPU ms": (cpuMicros() - cpuBefore) / 1000,
  };

  async function time(name, prompt, repeats, deltasEach) {
    const session = await client.createSession({
      model: "mock",
      provider: { type: "openai", baseUrl },
      tools: [sdk.defineTool("echo", { parameters: { type: "object" }, handler: () => "echoed" })],
      onPermissionRequest: sdk.approveAll,
      streaming: true,
    });
    await session.sendAndWait("call");
    let streamed = "";
    session.on("assistant.message_delta", ({ data }) => (streamed += data.deltaContent));
    const before = cpuMicros();
    for (let count = 0; count < repeats; count++) {
      streamed = "";
      const { data } = await session.sendAndWait(prompt);
      check(data.content === streamed && streamed.length === 3 * deltasEach, `${name} lost text`);
    }
    figures[`${name}, CPU µs`] = (cpuMicros() - before) / (repeats * deltasEach);
  }

  await time("A turn", "hello", TURNS, 1);
  await time("A run with an approved tool", "call", TURNS, 1);
  await time("A delta in a burst", "burst", 1, BURST);
  await time("A delta every 2 ms", "drip", 1, DRIPS);
  await client.stop();
  return figures;
}

/** The last message says what the model does. */
async function startModel() {
  const { once } = await import("node:events");
  const { createServer } = await import("node:http");
  const { json } = await import("node:stream/consumers");
  const { setTimeout: sleep } = await import("node:timers/promises");
  let calls = 0;
  const server = createServer(async (request, response) => {
    const { content } = (await json(request)).messages.at(-1);
    const send = (choice) => response.write(`data: ${JSON.stringify({ choices: [choice] })}\n\n`);
    response.writeHead(200, { "Content-Type": "text/event-stream" });
    if (content === "call") {
      send({ delta: { tool_calls: [{ index: 0, id: `c${calls++}`, function: { name: "echo", arguments: "{}" } }] } });
    } else {
      for (let left = { burst: BURST, drip: DRIPS }[content] ?? 1; left > 0; left--) {
        send({ delta: { content: "ok " } });
        if (content === "drip") await sleep(2);
      }
    }
    send({ delta: {}, finish_reason: content === "call" ? "tool_calls" : "stop" });
    response.end("data: [DONE]\n\n");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return server;
}

async function compare() {
  const { execFile } = await import("node:child_process");
  const { mkdtemp, rm } = await import("node:fs/promises");
  const { tmpdir } = await import("node:os");
  const { join } = await import("node:path");
  const { promisify } = await import("node:util");
  const { runtimePath } = await import("tenuto");

  const stock = new URL("../node/node_modules/@github/copilot-sdk/dist/index.js", import.meta.url).href;
  const sdks = [[import.meta.resolve("tenuto"), "TenutoClient"], [stock, "CopilotClient"]];
  const [model, results] = [await startModel(), sdks.map(() => [])];
  const url = `http://127.0.0.1:${model.address().port}/v1`;
  // The first round fills the caches.
  for (let round = 0; round <= ROUNDS; round++) {
    for (const [place, sdk] of sdks.entries()) {
      const home = await mkdtemp(join(tmpdir(), "tenuto-bench-"));
      const args = [process.argv[1], ...sdk, runtimePath(), home, url];
      const { stdout } = await promisify(execFile)(process.execPath, args);
      await rm(home, { recursive: true });
      if (round > 0) results[place].push(JSON.parse(stdout));
    }
  }
  model.close();

  console.log("| Figure | Tenuto | Stock | Tenuto / stock |\n|---|---|---|---|");
  for (const name of Object.keys(results[0][0])) {
    const [ours, theirs] = results.map((rounds) => rounds.map((it) => it[name]).sort((a, b) => a - b)[ROUNDS >> 1]);
    console.log(`| ${name} | ${ours.toFixed(0)} | ${theirs.toFixed(0)} | ${(ours / theirs).toFixed(2)} |`);
  }
}

if (process.argv.length > 2) console.log(JSON.stringify(await measure(...process.argv.slice(2))));
else await compare();
