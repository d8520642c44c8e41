// Whether what the page shows is up to date, and reading again until it is.

import { Failure, hasCode, isInDoubt, isUnauthorized } from "./api.js";
import { find, setText, warn } from "./dom.js";

/** A read that takes longer than this makes the page say that it is not live. */
const SLOW_MS = 5_000;
const RETRY_MS = 1_000;

/** @type {Set<object>} The streams that have broken, and the reads that have failed or are overdue. */
const troubles = new Set();
let hasConnected = false;

/** @param {number} ms */
export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** The feed has opened, so changes will be heard of. */
export function connected() {
  hasConnected = true;
  show();
}

/** @param {object} part @param {boolean} isLive */
export function setLive(part, isLive) {
  if (isLive) troubles.delete(part);
  else troubles.add(part);
  show();
}

function show() {
  const isLive = hasConnected && troubles.size === 0;
  document.body.classList.toggle("live", isLive);
  document.body.classList.toggle("disconnected", troubles.size > 0);
  if (troubles.size) setText(find("#connection"), "Not live. Reconnecting…");
  else setText(find("#connection"), isLive ? "Live" : "Connecting…");
}

/** @param {unknown} error */
export const isPassing = (error) => isInDoubt(error) || hasCode(error, "shutting_down", "quota_exceeded");

/**
 * Reads until the server answers, whether with a result or with a refusal that would not pass.
 * @template T
 * @param {() => Promise<T>} read
 * @param {AbortSignal} [signal] Once it has ended, the next error is the last.
 */
export async function patiently(read, signal) {
  const part = {};
  const overdue = setTimeout(() => setLive(part, false), SLOW_MS);
  try {
    for (;;) {
      try {
        return await read();
      } catch (error) {
        if (!isPassing(error) || signal?.aborted) throw error;
        setLive(part, false);
        await pause(RETRY_MS);
      }
    }
  } finally {
    clearTimeout(overdue);
    setLive(part, true);
  }
}

/**
 * Gives a function that runs `load` at once, or else once more after the run that is under way, so that results never
 * arrive out of order.
 * @param {() => Promise<void>} load
 * @param {AbortSignal} [signal] Says that the results are no longer shown.
 */
export function refresher(load, signal) {
  const part = {};
  let isRunning = false;
  let isDue = false;
  signal?.addEventListener("abort", () => setLive(part, true));
  return async () => {
    isDue = true;
    if (isRunning) return;
    isRunning = true;
    while (isDue && !signal?.aborted) {
      isDue = false;
      try {
        await patiently(load, signal);
        setLive(part, true);
      } catch (error) {
        if (signal?.aborted || isUnauthorized(error)) continue;
        setLive(part, false);
        if (error instanceof Failure) warn(error.message);
        else reportError(error);
      }
    }
    isRunning = false;
  };
}
