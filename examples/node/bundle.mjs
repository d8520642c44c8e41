// Bundles the first agent into a folder that runs anywhere on this platform, with no node_modules.
// Usage: node bundle.mjs FOLDER && node FOLDER/agent.mjs

import { join } from "node:path";
import { fileURLToPath } from "node:url";

import { build } from "esbuild";
import { copyRuntime } from "tenuto";

const folder = process.argv[2] ?? "dist";
await build({
  entryPoints: [fileURLToPath(new URL("first-agent.mjs", import.meta.url))],
  outfile: join(folder, "agent.mjs"),
  bundle: true,
  minify: true,
  platform: "node",
  format: "esm",
});
copyRuntime(folder);
