// Diffs, commands and arguments, line by line and as they are.

import { bounded, button, el } from "./dom.js";
import { exactJson, revealed } from "./exact.js";
import { counted } from "./format.js";

/** @type {Record<string, string | undefined>} */
const LINE_KINDS = { "+": "added", "-": "removed", "@": "hunk", "\\": "hunk" };
const FOLDED_LINES = 12;
const FOLDED_CHARS = 800;

/** @param {string} diff In the unified format. */
export function diffBlock(diff) {
  const block = el("pre", "lines diff");
  for (const { text, kind } of linesOfDiff(diff)) block.append(line(text, kind));
  return block;
}

/** @param {string} diff */
export function countChanges(diff) {
  const kinds = linesOfDiff(diff).map(({ kind }) => kind);
  const count = (/** @type {string} */ wanted) => kinds.filter((kind) => kind === wanted).length;
  return { added: count("added"), removed: count("removed") };
}

/** @param {string} text The whole of a new file. */
export const diffOfNew = (text) => ["@@ a new file @@", ...linesOf(text).map((it) => `+${it}`)].join("\n");

/** @param {string} command */
export function commandBlock(command) {
  const block = el("pre", "lines command");
  for (const text of linesOf(command)) block.append(line(text, "", "word"));
  return block;
}

/** @param {string} whole */
function textBlock(whole) {
  const block = el("pre", "lines");
  for (const text of linesOf(whole)) block.append(line(text, ""));
  return block;
}

/**
 * Each argument under its name. A text of several lines is shown as lines, and any other value as JSON.
 * @param {unknown} given
 * @param {(text: string, draw: (text: string) => HTMLElement) => HTMLElement} [fit] Keeps a long value in bounds.
 */
export function argumentList(given, fit = (text, draw) => bounded(draw(text))) {
  const isObject = typeof given === "object" && given !== null && !Array.isArray(given) && !JSON.isRawJSON(given);
  const entries = isObject ? Object.entries(given) : [["value", given]];
  if (!entries.length) return el("p", "hint", "No arguments");
  const list = el("dl", "arguments");
  for (const [name, value] of entries) {
    const json = JSON.stringify(value, undefined, 2);
    let shown;
    if (typeof value === "string" && value.trimEnd().includes("\n")) shown = fit(value, textBlock);
    else shown = isLong(json) ? fit(json, textBlock) : exactJson(value);
    list.append(el("div", "", el("dt", "", revealed(String(name))), el("dd", "", shown)));
  }
  return list;
}

/**
 * Shows the start of a long text, and a button that says how much more there is.
 * @param {string} text
 * @param {(text: string) => HTMLElement} draw
 */
export function folded(text, draw) {
  if (!isLong(text)) return draw(text);
  const lines = linesOf(text);
  const start = lines.slice(0, FOLDED_LINES).join("\n").slice(0, FOLDED_CHARS).toWellFormed();
  const size = lines.length > FOLDED_LINES ? counted(lines.length, "line") : counted(text.length, "character");
  const box = el("div", "folded");
  const toggle = button("", "unfold", () => show(toggle.ariaExpanded !== "true"));
  /** @param {boolean} isWhole */
  function show(isWhole) {
    toggle.ariaExpanded = String(isWhole);
    toggle.textContent = isWhole ? "Show less" : `This is only the start. Show all ${size}`;
    box.firstElementChild?.replaceWith(isWhole ? bounded(draw(text)) : draw(start));
  }
  box.append(el("pre", ""), toggle);
  show(false);
  return box;
}

/** @param {string} text */
const isLong = (text) => text.length > FOLDED_CHARS || linesOf(text).length > FOLDED_LINES;

/** @param {string} text */
const linesOf = (text) => (text ? text.replace(/\r?\n$/, "").split(/\r?\n/) : []);

/** @param {string} diff */
function linesOfDiff(diff) {
  const lines = linesOf(diff);
  // Within a hunk, `--- x` is a removed line, and no file's name.
  const firstHunk = lines.findIndex((text) => text.startsWith("@@"));
  return lines.slice(Math.max(firstHunk, 0)).map((text) => ({ text, kind: LINE_KINDS[text.charAt(0)] ?? "" }));
}

/** @param {string} text @param {string} kind @param {"phrase" | "word"} [unit] */
function line(text, kind, unit) {
  const element = el("span", kind);
  text.split("\t").forEach((part, index) => element.append(index ? "\t" : "", revealed(part, unit)));
  element.append("\n");
  return element;
}
