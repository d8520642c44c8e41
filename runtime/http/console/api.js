// Requests and event streams. Paths are relative, so that a proxy may serve the console under any prefix.

/** @import { Fault } from "./wire.js" */

import { parseExactly } from "./exact.js";

const TOKEN = "tenuto.token";
const PATIENCE_MS = 30_000;
/** The server sends a comment every 15 s, so a stream that stays silent for this long is dead. */
const SILENCE_MS = 40_000;
const FIRST_RETRY_MS = 250;
const LAST_RETRY_MS = 3_000;

/** Emits `unauthorized` when the server refuses the token, or wants one. */
export const access = new EventTarget();

export class Failure extends Error {
  /** @param {Fault} fault */
  constructor({ code, message }) {
    super(message);
    this.code = code;
  }
}

/** @param {string | null} token */
export function setToken(token) {
  if (token === null) sessionStorage.removeItem(TOKEN);
  else sessionStorage.setItem(TOKEN, token);
}

export const hasToken = () => sessionStorage.getItem(TOKEN) !== null;

/** @param {string} id */
export const threadPath = (id) => `threads/${encodeURIComponent(id)}`;

/**
 * @template T
 * @param {string} path
 * @returns {Promise<T>}
 */
export const get = (path) => call(path, {});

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

/**
 * Reads a paged list until it has `count` items, or has ended.
 * @template T
 * @param {"threads" | "requests"} list
 * @param {number} count
 * @param {(item: T) => boolean} [isWanted]
 * @returns {Promise<{items: T[], hasMore: boolean}>}
 */
export async function getFirst(list, count, isWanted = () => true) {
  const query = new URLSearchParams({ limit: String(Math.min(count, 1000)) });
  /** @type {T[]} */
  const items = [];
  for (;;) {
    /** @type {Record<typeof list, T[]> & {cursor?: string}} */
    const page = await get(`${list}?${query}`);
    items.push(...page[list].filter(isWanted));
    if (!page.cursor || items.length >= count) {
      return { items: items.slice(0, count), hasMore: Boolean(page.cursor) || items.length > count };
    }
    query.set("cursor", page.cursor);
  }
}

/** Gives the same idempotency key for as long as the same thing is tried. */
export class Attempt {
  #what = "";
  #key = "";

  /** @param {object} body */
  keyFor(body) {
    if (this.#what !== JSON.stringify(body)) {
      this.#what = JSON.stringify(body);
      // `randomUUID` is missing from a page that is served over plain HTTP beyond loopback.
      this.#key = crypto.getRandomValues(new Uint32Array(4)).join("-");
    }
    return this.#key;
  }

  succeeded() {
    this.#what = "";
  }
}

/**
 * Follows a stream until `signal` ends it, and takes it up after its last id whenever it breaks.
 * Rejects if there is no place to take it up from.
 * @template T
 * @param {string} path
 * @param {{lastId?: string}} place
 * @param {AbortSignal} signal
 * @param {{opened(): void, heard(data: T, name?: string): void, lost(): void}} listener
 */
export async function follow(path, place, signal, listener) {
  let pause = FIRST_RETRY_MS;
  while (!signal.aborted) {
    const attempt = new AbortController();
    let watchdog = setTimeout(() => attempt.abort(), SILENCE_MS);
    try {
      const headers = place.lastId ? { "Last-Event-ID": place.lastId } : undefined;
      const response = await open(path, { headers, signal: AbortSignal.any([signal, attempt.signal]) });
      listener.opened();
      for await (const { id, event, data } of frames(response)) {
        if (signal.aborted) return;
        clearTimeout(watchdog);
        watchdog = setTimeout(() => attempt.abort(), SILENCE_MS);
        if (data && event === "error") throw new Failure(JSON.parse(data).error);
        place.lastId = id ?? place.lastId;
        if (id) pause = FIRST_RETRY_MS;
        if (data) listener.heard(/** @type {T} */ (parseExactly(data)), event);
      }
    } catch (error) {
      if (!(error instanceof Failure) || ["session_not_found", "invalid_cursor"].includes(error.code)) throw error;
    } finally {
      clearTimeout(watchdog);
      attempt.abort();
    }
    if (signal.aborted) return;
    listener.lost();
    await new Promise((resolve) => setTimeout(resolve, pause));
    pause = Math.min(pause * 2, LAST_RETRY_MS);
  }
}

/**
 * Runs `load` at once, or else once more after the run that is under way, so that results never arrive out of order.
 * @param {() => Promise<void>} load
 * @param {(error: unknown) => void} failed
 */
export function oneAtATime(load, failed) {
  let [isRunning, isDue] = [false, false];
  return async () => {
    isDue = true;
    if (isRunning) return;
    isRunning = true;
    while (isDue) {
      isDue = false;
      await load().catch(failed);
    }
    isRunning = false;
  };
}

/** @returns {never} */
function unreachable() {
  throw new Failure({ code: "unreachable", message: "The server did not answer. Check that it runs, and try again." });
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

/**
 * @param {string} path
 * @param {RequestInit} init
 */
async function open(path, init) {
  const token = sessionStorage.getItem(TOKEN);
  const headers = { ...init.headers, ...(token && { Authorization: `Bearer ${token}` }) };
  const response = await fetch(`v1/${path}`, { ...init, headers }).catch(unreachable);
  if (response.ok) return response;
  /** @type {{error?: Fault}} */
  const { error } = await response.json().catch(unreachable);
  if (response.status === 401 && token === sessionStorage.getItem(TOKEN)) {
    access.dispatchEvent(new Event("unauthorized"));
  }
  throw new Failure(error ?? unreachable());
}

/**
 * The fields of each server-sent frame. Tenuto ends lines with a line feed, and puts `data` on one line.
 * @param {Response} response
 * @returns {AsyncGenerator<Record<string, string | undefined>>}
 */
async function* frames({ body }) {
  const reader = (body ?? unreachable()).pipeThrough(new TextDecoderStream()).getReader();
  /** @type {Record<string, string>} */
  let fields = {};
  let unfinished = "";
  for (;;) {
    const { value } = await reader.read().catch(unreachable);
    if (value === undefined) return;
    const lines = value.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? "";
    for (const line of lines) {
      if (line) {
        const colon = line.indexOf(":");
        fields[line.slice(0, colon)] = line.slice(colon + 2);
      } else {
        yield fields;
        fields = {};
      }
    }
  }
}
