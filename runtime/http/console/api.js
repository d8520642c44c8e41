// Requests. Paths are relative, so that a proxy may serve the console under any prefix.

/** @import { Fault, Thread } from "./wire.js" */

import { parseExactly } from "./exact.js";
import { access, token } from "./token.js";

const PATIENCE_MS = 30_000;
const IDS_AT_ONCE = 100;

export class Failure extends Error {
  /** @param {Fault} fault */
  constructor({ code, message }) {
    super(message);
    this.code = code;
  }
}

/** @param {unknown} error @param {string[]} codes */
export const hasCode = (error, ...codes) => error instanceof Failure && codes.includes(error.code);

/** After such an error a write may have been stored, or not. @param {unknown} error */
export const isInDoubt = (error) => hasCode(error, "unreachable", "store_unavailable", "outcome_unknown", "timeout");

/** @param {unknown} error */
export const isUnauthorized = (error) => hasCode(error, "authentication_required", "authentication_failed");

/** @param {string} id */
export const threadPath = (id) => `threads/${encodeURIComponent(id)}`;

/** `randomUUID` is missing from a page that is served over plain HTTP beyond loopback. */
export const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/**
 * @template T
 * @param {string} path
 * @param {Record<string, unknown>} [query] Empty values are left out.
 * @returns {Promise<T>}
 */
export function get(path, query = {}) {
  const params = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) {
    if (value === undefined || value === "") continue;
    params.set(name, typeof value === "string" ? value : JSON.stringify(value));
  }
  return call(params.size ? `${path}?${params}` : path, {});
}

/**
 * @template T
 * @param {string} path
 * @param {object} body
 * @param {string} [key] With the same key, a second try adds nothing.
 * @returns {Promise<T>}
 */
export function post(path, body, key) {
  const headers = { "Content-Type": "application/json", ...(key && { "Idempotency-Key": key }) };
  return call(path, { method: "POST", headers, body: JSON.stringify(body) });
}

/** @param {string} path */
export const remove = (path) => call(path, { method: "DELETE" });

/**
 * Repeats a write once if its reply is lost. The write must be one that takes effect once, however often it is sent.
 * @template T
 * @param {() => Promise<T>} write
 */
export async function withSecondTry(write) {
  try {
    return await write();
  } catch (error) {
    if (!isInDoubt(error)) throw error;
    return write();
  }
}

/**
 * Reads pages of a list until it has at least `count` items, or has ended.
 * @template T
 * @param {"threads" | "requests"} list
 * @param {Record<string, unknown>} query
 * @param {number} count
 * @param {(item: T) => boolean} [isWanted]
 * @returns {Promise<{items: T[], cursor?: string}>}
 */
export async function getAtLeast(list, query, count, isWanted = () => true) {
  /** @type {T[]} */
  const items = [];
  let cursor = query.cursor;
  for (;;) {
    /** @type {Record<typeof list, T[]> & {cursor?: string}} */
    const page = await get(list, { ...query, limit: Math.min(count, 1000), cursor });
    items.push(...page[list].filter(isWanted));
    if (!page.cursor || items.length >= count) return { items, cursor: page.cursor };
    cursor = page.cursor;
  }
}

/** Leaves out the ones that do not exist. @param {string[]} ids */
export async function getThreads(ids) {
  const distinct = [...new Set(ids)];
  /** @type {Map<string, Thread>} */
  const found = new Map();
  while (distinct.length) {
    /** @type {{threads: Thread[]}} */
    const { threads } = await get("threads", { ids: distinct.splice(0, IDS_AT_ONCE) });
    for (const thread of threads) found.set(thread.id, thread);
  }
  return found;
}

/** @returns {never} */
export function unreachable() {
  throw new Failure({ code: "unreachable", message: "The server did not answer. Check that it runs." });
}

/**
 * @param {Fault} fault
 * @param {string | undefined} tokenUsed
 * @returns {never}
 */
export function refused(fault, tokenUsed) {
  const failure = new Failure(fault);
  if (isUnauthorized(failure) && tokenUsed === token()) access.dispatchEvent(new Event("refused"));
  throw failure;
}

/**
 * @param {string} path
 * @param {RequestInit} init
 */
export async function open(path, init) {
  const tokenUsed = token();
  const headers = { ...init.headers, ...(tokenUsed && { Authorization: `Bearer ${tokenUsed}` }) };
  const response = await fetch(`v1/${path}`, { ...init, headers }).catch(unreachable);
  if (response.ok) return response;
  /** @type {{error?: Fault}} */
  const { error } = await response.json().catch(unreachable);
  return refused(error?.code ? error : unreachable(), tokenUsed);
}

/**
 * @template T
 * @param {string} path
 * @param {RequestInit} init
 */
async function call(path, init) {
  const response = await open(path, { ...init, signal: AbortSignal.timeout(PATIENCE_MS) });
  return /** @type {T} */ (await response.text().then(parseExactly).catch(unreachable));
}
