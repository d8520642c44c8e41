// Builds lib/: the JavaScript, its declarations, the addon and the executable.
// With --release it builds what ships, and otherwise uses the dev profile.

import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));
const [lib, native] = [join(root, "lib"), join(root, "lib", "tenuto-native")];
const isRelease = process.argv.includes("--release");

/** Cargo says where it put each file, so CARGO_TARGET_DIR and CARGO_BUILD_TARGET need no handling here. */
function cargoBuild(...flags) {
  const args = ["build", "--locked", "--message-format=json-render-diagnostics", ...flags];
  const options = { cwd: root, encoding: "utf8", stdio: ["ignore", "pipe", "inherit"], maxBuffer: Infinity };
  try {
    return execFileSync("cargo", args, options).trim().split("\n").map((line) => JSON.parse(line));
  } catch (error) {
    const cure = "Building Tenuto from source needs Rust 1.95 or later. Install it, or install a release's tarball.";
    console.error(error.code === "ENOENT" ? `\`cargo\` is not on the PATH. ${cure}` : error.message);
    process.exit(1);
  }
}

// The repository's other builds choose packages in the same way, so their compiled dependencies are used again.
const artifacts = isRelease
  ? ["tenuto", "tenuto-node"].flatMap((name) => cargoBuild("--release", "--package", name))
  : cargoBuild("--workspace");
const addon = artifacts.find(({ target }) => target?.name === "tenuto_node").filenames[0];
const executable = artifacts.find((it) => it.target?.name === "tenuto" && it.executable).executable;

rmSync(lib, { recursive: true, force: true });
mkdirSync(native, { recursive: true });
copyFileSync(addon, join(native, "addon.node"));
copyFileSync(executable, join(native, basename(executable)));

const tsc = createRequire(import.meta.url).resolve("typescript/bin/tsc");
execFileSync(process.execPath, [tsc, "--project", root], { stdio: "inherit" });
