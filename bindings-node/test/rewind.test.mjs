import assert from "node:assert/strict";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";

import { call } from "tenuto/testing";

import { open } from "./support.mjs";

test("a rewind takes a file back, and can be undone", async (t) => {
  const workingDirectory = mkdtempSync(join(tmpdir(), "rewind-"));
  t.after(() => rmSync(workingDirectory, { recursive: true }));
  const options = { workingDirectory, availableTools: ["create"], permissionRules: { allow: ["create"] } };
  const script = [call("create", { path: "note", file_text: "hi" }), "Done."];
  const { session } = await open(t, script, { ...options, enableFileChangeTracking: true });
  await session.run("Write.");
  const [{ eventId }] = (await session.rewindPoints()).points;
  const [{ path }] = (await session.previewRewind(eventId)).files;
  assert.deepEqual([(await session.rewind(eventId)).restoredFiles, existsSync(path)], [[path], false]);
  await session.undoRewind();
  assert.ok(existsSync(path));
});

test("a rewind that cannot be made throws", async (t) => {
  const { session } = await open(t, ["Done."]);
  await session.run("Talk.");
  const [{ eventId }] = (await session.rewindPoints()).points;
  await assert.rejects(session.rewind(eventId), /enableFileChangeTracking/);
  assert.equal((await session.rewind(eventId, { files: false })).outcome, "success");
});
