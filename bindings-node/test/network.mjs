import { once } from "node:events";
import { createServer as createHttpServer } from "node:http";
import { connect, createServer } from "node:net";
import { json } from "node:stream/consumers";

import { mailbox } from "./support.mjs";

/** Stands between clients and a runtime. `edit` turns each of the runtime's messages into a list of messages. */
export async function proxy(t, address, edit = (message) => [message]) {
  const [host, port] = address.split(":");
  const sockets = new Set();
  let gate = Promise.resolve();
  const server = createServer(async (client) => {
    const runtime = connect(port, host);
    for (const socket of [client, runtime]) {
      sockets.add(socket.setNoDelay());
      socket.on("error", () => {}).on("close", () => [client, runtime].forEach((end) => end.destroy()));
    }
    await gate;
    client.pipe(runtime);
    let unread = Buffer.alloc(0);
    runtime.on("data", async (piece) => {
      await gate;
      unread = Buffer.concat([unread, piece]);
      for (let head; (head = /^Content-Length: (\d+)\r\n\r\n/.exec(unread.toString("latin1", 0, 40))); ) {
        const end = head[0].length + Number(head[1]);
        if (unread.length < end) return;
        for (const message of edit(JSON.parse(unread.subarray(head[0].length, end)))) {
          const body = JSON.stringify(message);
          client.write(`Content-Length: ${Buffer.byteLength(body)}\r\n\r\n${body}`);
        }
        unread = unread.subarray(end);
      }
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const cut = () => sockets.forEach((socket) => socket.destroy());
  t.after(() => (server.close(), cut()));
  return {
    address: `127.0.0.1:${server.address().port}`,
    cut,
    /** Holds new connections, and all that the runtime sends, until the returned function is called. */
    hold() {
      let release;
      gate = new Promise((resolve) => (release = resolve));
      return release;
    },
  };
}

/** A model on HTTP whose replies the test streams by hand. `replies.next()` gives one for each request. */
export async function steeredModel(t) {
  const replies = mailbox();
  const server = createHttpServer((request, response) => {
    const chunk = (choice) => `data: ${JSON.stringify({ choices: [choice] })}\n\n`;
    response.writeHead(200, { "Content-Type": "text/event-stream" });
    replies.put({
      request: json(request).catch(() => undefined),
      say: (content) => response.write(chunk({ delta: { content } })),
      finish: () => response.end(`${chunk({ delta: {}, finish_reason: "stop" })}data: [DONE]\n\n`),
      cut: () => response.destroy(),
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => (server.close(), server.closeAllConnections()));
  return { replies, provider: { baseUrl: `http://127.0.0.1:${server.address().port}/v1`, modelId: "steered" } };
}
