// Showing a value so that what is read is what will run.

import { el } from "./dom.js";

/** Characters that draw nothing, pass for a space, or reorder their neighbours. */
const UNSEEN = /((?! )[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800\ufffc])/u;

/**
 * A number that a double would alter keeps its own digits.
 * @param {string} text
 * @returns {unknown}
 */
export function parseExactly(text) {
  /** @type {(key: string, value: unknown, context: {source: string}) => unknown} */
  const revive = (_, value, { source }) =>
    typeof value === "number" && String(value) !== source ? JSON.rawJSON(source) : value;
  return JSON.parse(text, revive);
}

/**
 * Text, with each unseen character as a marked JSON escape.
 * @param {string} text
 */
export function revealed(text) {
  const nodes = new DocumentFragment();
  text.split(UNSEEN).forEach((part, index) => nodes.append(index % 2 ? el("mark", "", escaped(part)) : part));
  return nodes;
}

/**
 * Indented JSON that parses to the same value.
 * @param {unknown} value
 */
export function exactJson(value) {
  const block = el("pre", "json");
  write(block, value, "\n");
  return block;
}

/**
 * @param {HTMLElement} block
 * @param {unknown} value
 * @param {string} newline With the indent of `value`.
 */
function write(block, value, newline) {
  if (typeof value !== "object" || value === null || JSON.isRawJSON(value)) {
    return block.append(token(value, typeof value === "string" ? "string" : "literal"));
  }
  const [isList, entries] = [Array.isArray(value), Object.entries(value)];
  block.append(isList ? "[" : "{");
  entries.forEach(([key, item], index) => {
    block.append(`${index ? "," : ""}${newline}  `);
    if (!isList) block.append(token(key, "key"), ": ");
    write(block, item, `${newline}  `);
  });
  block.append(`${entries.length ? newline : ""}${isList ? "]" : "}"}`);
}

/**
 * Each token is isolated, so that right-to-left letters cannot swap a key with its value.
 * @param {unknown} value
 * @param {string} kind
 */
function token(value, kind) {
  return Object.assign(el("span", kind, revealed(JSON.stringify(value))), { dir: "ltr" });
}

/** @param {string} character */
function escaped(character) {
  return character.replace(/[^]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
}
