// What an approval lets happen, where its JSON is hard to read.

/** @import { OpenRequest } from "./wire.js" */

import { el } from "./dom.js";
import { revealed } from "./exact.js";

/** @type {Record<string, string | undefined>} */
const LINE_KINDS = { "+": "added", "-": "removed", "@": "hunk" };

/** A file's diff, or a command. @param {OpenRequest} request */
export function changeOf({ kind, toolName, diff, arguments: given }) {
  if (diff) return [diffBlock(diff)];
  const { command } = Object(given);
  if (kind !== "permission" || toolName !== "bash" || typeof command !== "string") return [];
  return [el("pre", "lines command", ...linesOf(command).map((text) => line(text, "")))];
}

/** @param {string} diff In the unified format. */
function diffBlock(diff) {
  const block = el("pre", "lines diff");
  // Within a hunk, `--- x` is a removed line, and no file's name.
  let isInHunk = false;
  for (const text of linesOf(diff)) {
    isInHunk ||= text.startsWith("@@");
    block.append(line(text, isInHunk ? (LINE_KINDS[text.charAt(0)] ?? "") : "file"));
  }
  return block;
}

/** @param {string} text */
const linesOf = (text) => text.replace(/\n$/, "").split("\n");

/** @param {string} text @param {string} kind */
function line(text, kind) {
  const element = el("span", kind);
  text.split("\t").forEach((part, index) => element.append(index ? "\t" : "", revealed(part)));
  element.append("\n");
  return element;
}
