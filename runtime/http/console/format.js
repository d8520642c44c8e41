// Times, amounts and codes in words.

/** @import { Spent } from "./wire.js" */

/**
 * A time of day, or a date too if it is not today's.
 * @param {string} timestamp
 * @param {"minute" | "second"} [precision]
 */
export function when(timestamp, precision = "minute") {
  const date = new Date(timestamp);
  const isToday = date.toDateString() === new Date().toDateString();
  const day = isToday ? {} : /** @type {const} */ ({ month: "short", day: "numeric" });
  const year = date.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
  return date.toLocaleString(undefined, { year, ...day, hour: "numeric", minute: "2-digit", [precision]: "2-digit" });
}

/** @param {string} from A timestamp. @param {string} to */
export function timeBetween(from, to) {
  const seconds = Math.max(0, Date.parse(to) - Date.parse(from)) / 1000;
  if (seconds < 10) return `${seconds.toFixed(1)} s`;
  const minutes = Math.floor(seconds / 60);
  if (minutes < 1) return `${Math.floor(seconds)} s`;
  if (minutes < 60) return `${minutes} min ${Math.floor(seconds % 60)} s`;
  const hours = Math.floor(minutes / 60);
  return hours < 48 ? `${hours} h ${minutes % 60} min` : `${Math.floor(hours / 24)} days`;
}

const wholeNumbers = new Intl.NumberFormat();

/** @param {number} number */
export const amount = (number) => wholeNumbers.format(number);

/** @param {number} number @param {string} noun */
export const counted = (number, noun) => `${amount(number)} ${noun}${number === 1 ? "" : "s"}`;

/** @param {string[]} models @param {string} time @param {Spent} spent */
export function workInWords(models, time, { inputTokens, outputTokens, costUsd, unpricedCalls }) {
  if (!models.length) return time;
  const tokens = inputTokens || outputTokens ? `${amount(inputTokens)} tokens in, ${amount(outputTokens)} out` : "";
  let cost = "no price";
  if (costUsd !== undefined) {
    const dollars = costUsd > 0 && costUsd < 0.1 ? costUsd.toPrecision(2) : costUsd.toFixed(2);
    cost = `$${dollars}${unpricedCalls ? " or more" : ""}`;
  }
  return [...models, time, tokens, cost].filter(Boolean).join(" · ");
}

/** @param {string} code Such as `outcome_unknown`. */
export const inWords = (code) => code.replaceAll("_", " ").replace(/^./, (first) => first.toUpperCase());
