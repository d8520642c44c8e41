// Work that the server's libraries do for the page: reading Markdown, and comparing texts. Jobs go in batches.

/** @import { Piece } from "./wire.js" */

import { post } from "./api.js";
import { patiently } from "./liveness.js";

const JOBS_AT_ONCE = 100;
/** However they are escaped, this many characters fit in a request. */
const CHARS_AT_ONCE = 600_000;

/** @type {{job: object, chars: number, done: (result: unknown) => void}[]} */
const waiting = [];
let isWorking = false;

/** Gives undefined if the text cannot be read. @param {string} markdown */
export const readMarkdown = (markdown) =>
  /** @type {Promise<Piece[] | undefined>} */ (order({ markdown }, markdown.length));

/** Gives a unified diff, or undefined if the texts cannot be compared. @param {string} before @param {string} after */
export const compare = (before, after) =>
  /** @type {Promise<string | undefined>} */ (order({ before, after }, before.length + after.length));

/** @param {object} job @param {number} chars */
async function order(job, chars) {
  if (chars > CHARS_AT_ONCE) return undefined;
  return new Promise((done) => {
    waiting.push({ job, chars, done });
    queueMicrotask(work);
  });
}

async function work() {
  if (isWorking) return;
  isWorking = true;
  while (waiting.length) {
    const batch = takeBatch();
    /** @type {unknown[]} */
    const results = await patiently(() => post("../console/render", { jobs: batch.map(({ job }) => job) })).catch(
      () => [],
    );
    batch.forEach(({ done }, index) => done(results[index]));
  }
  isWorking = false;
}

/** The newest go first, since a transcript is read from its end. */
function takeBatch() {
  const batch = [];
  let chars = 0;
  for (let next = waiting.at(-1); next && batch.length < JOBS_AT_ONCE; next = waiting.at(-1)) {
    chars += next.chars;
    if (chars > CHARS_AT_ONCE) break;
    batch.push(next);
    waiting.pop();
  }
  return batch;
}
