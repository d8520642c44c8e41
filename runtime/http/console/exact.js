// Showing a value so that what is read is what will run.

import { el } from "./dom.js";

/** Characters that draw nothing, pass for a space, or reorder their neighbours. */
const UNSEEN = String.raw`(?! )[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800\ufffc]`;
/** An emoji is one sign, whatever joiners and selectors it is made of. */
const EMOJI = String.raw`\p{RGI_Emoji}`;
const RIGHT_TO_LEFT = String.raw`[[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Syriac}\p{sc=Thaana}\p{sc=Nko}\p{sc=Adlam}]--\p{C}]`;
/** Persian spells words with a non-joiner between their letters. */
const WORD = String.raw`${RIGHT_TO_LEFT}(?:[\u200c\u200d]?${RIGHT_TO_LEFT}|[\u064b-\u0655\u0670\u0640])*`;
/** The scripts of India put one after a sign that takes a letter's vowel away. */
const JOINED = String.raw`[\u094d\u09cd\u0a4d\u0acd\u0b4d\u0bcd\u0c4d\u0ccd\u0d4d\u0dca][\u200c\u200d]`;
const BY_PHRASE = new RegExp(`(${WORD}(?: ${WORD})*)|${EMOJI}|${JOINED}|(${UNSEEN})`, "gv");
const BY_WORD = new RegExp(`(${WORD})|${EMOJI}|${JOINED}|(${UNSEEN})`, "gv");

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

/** Undoes `parseExactly` for a number that is to be calculated with. @param {unknown} value */
export function numberIn(value) {
  if (typeof value === "number") return value;
  return JSON.isRawJSON(value) ? Number(JSON.stringify(value)) : undefined;
}

/**
 * Text, with each unseen character as a marked JSON escape. What is written from right to left is isolated, so that it
 * cannot move the signs around it.
 * @param {string} text
 * @param {"phrase" | "word"} [unit] In a command, even words must keep their order.
 */
export function revealed(text, unit = "phrase") {
  const nodes = new DocumentFragment();
  let done = 0;
  const matches = /[^ -~]/.test(text) ? text.matchAll(unit === "word" ? BY_WORD : BY_PHRASE) : [];
  for (const { 0: whole, 1: rightToLeft, 2: unseen, index } of matches) {
    if (!rightToLeft && !unseen) continue;
    nodes.append(text.slice(done, index), unseen ? el("mark", "", escaped(unseen)) : el("bdi", "", whole));
    done = index + whole.length;
  }
  nodes.append(text.slice(done));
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
