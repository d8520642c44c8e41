/* eslint-disable @typescript-eslint/no-require-imports */
// A bundle in ESM format has no working `require`, and Node before 20.16 has no `getBuiltinModule`.

import type * as Fs from "node:fs";
import type * as Module from "node:module";
import type * as Os from "node:os";
import type * as Path from "node:path";

const builtin = (process as { getBuiltinModule?: (name: string) => unknown }).getBuiltinModule;

export const fs = (builtin?.("node:fs") ?? require("node:fs")) as typeof Fs;
export const path = (builtin?.("node:path") ?? require("node:path")) as typeof Path;
export const os = (): typeof Os => (builtin?.("node:os") ?? require("node:os")) as typeof Os;
export const modules = (): typeof Module => (builtin?.("node:module") ?? require("node:module")) as typeof Module;
