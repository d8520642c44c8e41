// Event streams. They come over WebSockets, since a browser allows only six HTTP connections over all its tabs.

import { Failure, hasCode, open, refused, threadPath, unreachable } from "./api.js";
import { parseExactly } from "./exact.js";
import { pause, setLive } from "./liveness.js";
import { token } from "./token.js";

/** @typedef {{sessionId?: string, lastEventId?: string | number}} Place In a thread's stream, or else in the feed. */

/** The server sends a comment every 15 s, so a stream that stays silent for this long is dead. */
const SILENCE_MS = 40_000;
const FIRST_RETRY_MS = 250;
const LAST_RETRY_MS = 3_000;
const FEED = { cursor: "now", changes: true };

/** Until one has opened, a proxy may be in the way that passes none. */
let socketsWork = false;

/**
 * Follows a stream until `signal` ends it, and takes it up after its last id whenever it breaks.
 * Rejects if there is no place to take it up from.
 * @template T
 * @param {Place} place It is kept up to date.
 * @param {AbortSignal} signal
 * @param {{opened(): void, heard(data: T, name?: string): void}} listener
 */
export async function follow(place, signal, listener) {
  let wait = FIRST_RETRY_MS;
  const part = {};
  signal.addEventListener("abort", () => setLive(part, true));
  while (!signal.aborted) {
    const attempt = new AbortController();
    const giveUp = () => attempt.abort();
    let watchdog = setTimeout(giveUp, SILENCE_MS);
    let isOpen = false;
    addEventListener("offline", giveUp, { signal: attempt.signal });
    const tokenUsed = token();
    try {
      const text = await connect(place, AbortSignal.any([signal, attempt.signal]));
      for await (const { id, event, data } of frames(text)) {
        if (signal.aborted) return;
        clearTimeout(watchdog);
        watchdog = setTimeout(giveUp, SILENCE_MS);
        if (data && event === "error") refused(JSON.parse(data).error, tokenUsed);
        if (!isOpen) {
          isOpen = true;
          setLive(part, true);
          listener.opened();
        }
        if (id) {
          place.lastEventId = place.sessionId === undefined ? id : Number(id);
          wait = FIRST_RETRY_MS;
        }
        if (data) listener.heard(/** @type {T} */ (parseExactly(data)), event);
      }
    } catch (error) {
      if (hasCode(error, "session_not_found", "invalid_cursor")) {
        setLive(part, true);
        throw error;
      }
      // A fault of the page's own is shown to its developers, and the page goes on with the next event.
      if (!(error instanceof Failure)) reportError(error);
    } finally {
      clearTimeout(watchdog);
      attempt.abort();
    }
    if (signal.aborted) return;
    setLive(part, false);
    await pause(wait);
    wait = Math.min(wait * 2, LAST_RETRY_MS);
  }
}

/**
 * @param {Place} place
 * @param {AbortSignal} signal
 * @returns {Promise<ReadableStream<string>>}
 */
async function connect(place, signal) {
  try {
    return await overSocket(place.sessionId === undefined ? { ...FEED, ...place } : place, signal);
  } catch (error) {
    if (socketsWork || signal.aborted) throw error;
  }
  const { sessionId, lastEventId } = place;
  const path = sessionId === undefined ? "events?cursor=now&changes=true" : `${threadPath(sessionId)}/events`;
  const headers = lastEventId === undefined ? undefined : { "Last-Event-ID": String(lastEventId) };
  const { body } = await open(path, { headers, signal });
  return (body ?? unreachable()).pipeThrough(new TextDecoderStream());
}

/**
 * @param {object} params
 * @param {AbortSignal} signal
 */
async function overSocket(params, signal) {
  const socket = new WebSocket(new URL("console/socket", location.href).href.replace(/^http/, "ws"));
  /** @type {ReadableStream<string>} */
  const text = new ReadableStream({
    start(controller) {
      const ended = new AbortController();
      const end = () => {
        ended.abort();
        socket.close();
        controller.close();
      };
      socket.addEventListener("message", ({ data }) => controller.enqueue(data), ended);
      socket.addEventListener("close", end, ended);
      signal.addEventListener("abort", end, ended);
    },
  });
  await new Promise((opened, failed) => {
    socket.addEventListener("open", opened);
    socket.addEventListener("close", failed);
  }).catch(unreachable);
  socketsWork = true;
  socket.send(JSON.stringify({ token: token(), params }));
  return text;
}

/**
 * The fields of each server-sent frame. Tenuto ends lines with a line feed, and puts `data` on one line.
 * @param {ReadableStream<string>} text
 * @returns {AsyncGenerator<Record<string, string | undefined>>}
 */
async function* frames(text) {
  const reader = text.getReader();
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
