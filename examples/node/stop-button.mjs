// Enter is the Stop button. It reaches the running tool, which undoes its work, and the session goes on.

import { setTimeout as sleep } from "node:timers/promises";

import { approveAll, defineTool, TenutoClient } from "tenuto";
import { call, ScriptedModel } from "tenuto/testing";
import { z } from "zod";

const upload = defineTool("upload", {
  description: "Uploads a folder.",
  parameters: z.object({ folder: z.string() }),
  async handler({ folder }, { signal }) {
    try {
      console.log(`Uploading ${folder}. Press Enter to stop.`);
      return await sleep(600_000, "Uploaded", { signal });
    } finally {
      if (signal.aborted) console.log("Removed the partial upload.");
    }
  },
});

const model = new ScriptedModel([call("upload", { folder: "photos" }), "Nothing was uploaded, as you stopped it."]);
const client = new TenutoClient();
const session = await client.createSession({
  provider: model.provider,
  tools: [upload],
  onPermissionRequest: approveAll,
  streaming: true,
});
process.stdin.on("data", () => session.abort());

for (const prompt of ["Upload my photos.", "What happened?"]) {
  for await (const event of session.stream(prompt)) {
    if (event.type === "assistant.message_delta") process.stdout.write(event.data.deltaContent);
    if (event.type === "tenuto.run_ended") console.log(`[${event.data.outcome}]`);
  }
}
process.stdin.destroy();
await client.stop();
