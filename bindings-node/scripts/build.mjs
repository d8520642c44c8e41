// Builds lib/: the JavaScript, its declarations, the addon and the executable.
// It compiles the last two in the dev profile, or with --release in that one. If TENUTO_PREBUILT names a folder, as in
// `make dist`, it takes them from there.

import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, readdirSync, rmSync } from "node:fs";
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

function compile() {
  // Built apart, the two would ask for different features, and Cargo would compile their dependencies twice.
  // The tests build the whole workspace, so the dev profile does too.
  const artifacts = isRelease
    ? cargoBuild("--release", "--package", "tenuto", "--package", "tenuto-node")
    : cargoBuild("--workspace");
  return {
    addon: artifacts.find(({ target }) => target?.name === "tenuto_node").filenames[0],
    runtime: [artifacts.find((it) => it.target?.name === "tenuto" && it.executable).executable],
  };
}

function takeFrom(folder) {
  return {
    addon: join(folder, "tenuto_node"),
    runtime: readdirSync(join(folder, "runtime")).map((name) => join(folder, "runtime", name)),
  };
}

const prebuilt = process.env.TENUTO_PREBUILT;
const { addon, runtime } = prebuilt ? takeFrom(prebuilt) : compile();

rmSync(lib, { recursive: true, force: true });
mkdirSync(native, { recursive: true });
copyFileSync(addon, join(native, "addon.node"));
for (const file of runtime) copyFileSync(file, join(native, basename(file)));

const tsc = createRequire(import.meta.url).resolve("typescript/bin/tsc");
execFileSync(process.execPath, [tsc, "--project", root], { stdio: "inherit" });
