// How a request ended, in words.

/** @import { Actor, Settlement } from "./wire.js" */

import { inWords } from "./format.js";

/** @typedef {{state: "done" | "failed" | "idle", words: string}} Verdict `state` gives the colour. */

/** @type {Record<string, string | undefined>} */
const STOPS = {
  aborted: "Its thread was stopped",
  suspended: "Its thread was suspended",
  user_aborted: "Its thread was interrupted",
  cancelled: "Cancelled",
};

/** @type {Verdict} */
export const EXPIRED = { state: "idle", words: "Expired before anybody answered" };

/** @type {Verdict} */
export const DELETED = { state: "idle", words: "Its thread was deleted" };

/** @param {Settlement} event @returns {Verdict} */
export function verdictOf({ type, data }) {
  if (data.stopped) return stopped(data.stopped, data.decidedBy);
  const by = data.decidedBy ? ` by ${data.decidedBy.name ?? "another client"}` : "";
  switch (type) {
    case "permission.completed":
      if (data.result.kind !== "approved") return { state: "failed", words: `Denied${by}` };
      if (data.editedArguments) return { state: "done", words: `Approved with edits${by}` };
      return { state: "done", words: `Approved${data.sessionRules ? " for this session" : ""}${by}` };
    case "exit_plan_mode.completed":
      return data.approved ? { state: "done", words: `Approved${by}` } : { state: "failed", words: `Denied${by}` };
    case "user_input.completed":
      return { state: "done", words: `Answered${by}: ${data.answer}` };
    case "elicitation.completed":
      if (data.action === "accept") return { state: "done", words: `Submitted${by}` };
      return { state: "failed", words: `${data.action === "decline" ? "Declined" : "Dismissed"}${by}` };
    default:
      return { state: "done", words: `Result sent${by}` };
  }
}

/** @param {string} code @param {Actor} [actor] @returns {Verdict} */
function stopped(code, actor) {
  if (code === "timeout") return EXPIRED;
  if (actor?.client === "runtime") return { state: "idle", words: "Withdrawn by the program that asked" };
  if (!actor && (code === "cancelled" || code === "outcome_unknown")) {
    return { state: "idle", words: "Cancelled, as its runtime stopped or parked the thread" };
  }
  return { state: "idle", words: `${STOPS[code] ?? inWords(code)}${actor?.name ? ` by ${actor.name}` : ""}` };
}
