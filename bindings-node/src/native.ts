import { fs, modules, path } from "./builtins.js";
import { errorOf, messageOf } from "./errors.js";

/** @internal */
export interface NativeBridge {
  send(command: string): void;
  take(): string | null;
  close(): void;
}

interface Addon {
  Bridge: new (target: string, wake: () => void) => NativeBridge;
  randomId(): string;
}

const FOLDER = "tenuto-native";
const EXECUTABLE = process.platform === "win32" ? "tenuto.exe" : "tenuto";

let folder: string | undefined;
let loaded: Addon | undefined;

/** The executable that clients launch: `TENUTO_BIN` if that is set, else the one in this package. */
export function runtimePath(): string {
  const override = process.env.TENUTO_BIN;
  return override ? path.resolve(override) : path.join(nativeFolder(), EXECUTABLE);
}

/** For a build script: copies the addon and the executable to where a bundle in `bundleFolder` looks for them. */
export function copyRuntime(bundleFolder: string): void {
  fs.cpSync(nativeFolder(), path.join(bundleFolder, FOLDER), { recursive: true });
}

/** @internal */
export function addon(): Addon {
  if (loaded) return loaded;
  const [file, module] = [path.join(nativeFolder(), "addon.node"), { exports: {} }];
  try {
    process.dlopen(module, path.toNamespacedPath(file));
  } catch (cause) {
    const cure = `Install a build of Tenuto for ${process.platform}-${process.arch}.`;
    throw errorOf("launch_failed", `Could not load ${file}: ${messageOf(cause)}. ${cure}`);
  }
  return (loaded = module.exports as Addon);
}

/** Beside the running code, which may be a bundle, or else in the package as seen from there. */
function nativeFolder(): string {
  if (folder) return folder;
  const here = thisFile();
  const beside = unpacked(path.join(path.dirname(here), FOLDER));
  if (fs.existsSync(beside)) return (folder = beside);
  const installed = installedFolder(here);
  if (installed && fs.existsSync(installed)) return (folder = installed);
  const cures = "After bundling, call `copyRuntime` on the bundle's folder. In an asar archive, unpack that folder.";
  throw errorOf("launch_failed", `Tenuto's addon and executable are not in ${beside}. ${cures}`);
}

function installedFolder(from: string): string | undefined {
  try {
    return unpacked(path.join(path.dirname(modules().createRequire(from).resolve("tenuto")), FOLDER));
  } catch {
    return undefined;
  }
}

/** The system cannot run a file inside Electron's archive, so packagers put such files in a folder beside it. */
function unpacked(file: string): string {
  return file.replace(/\.asar(?=[\\/])/, ".asar.unpacked");
}

/** A bundle in ESM format has no `__filename`, and CommonJS has no `import.meta`, but a stack frame knows its file. */
function thisFile(): string {
  if (typeof __filename === "string") return __filename;
  // eslint-disable-next-line @typescript-eslint/unbound-method
  const { prepareStackTrace, stackTraceLimit } = Error;
  Error.prepareStackTrace = (_, frames) => frames[0]?.getFileName();
  Error.stackTraceLimit = 1;
  const name = new Error().stack ?? "";
  Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  return name.startsWith("file:") ? fs.realpathSync(new URL(name)) : name;
}
