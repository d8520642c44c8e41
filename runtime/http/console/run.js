/** @import { Bill, Spent } from "./wire.js" */

import { el, setText } from "./dom.js";
import { numberIn } from "./exact.js";
import { timeBetween, workInWords } from "./format.js";

/** Adds up what one run has used. A sub-agent that it left at work adds to that after its end. */
export class Run {
  entry = el("li", "run-facts");
  /** @type {Set<string>} */
  #models = new Set();
  /** @type {Spent} */
  #spent = { inputTokens: 0, outputTokens: 0, unpricedCalls: 0 };
  #startedAt;
  #time = "";

  /** @param {string} messageId @param {string} startedAt */
  constructor(messageId, startedAt) {
    this.messageId = messageId;
    this.#startedAt = startedAt;
  }

  /** @param {Bill} bill */
  add({ model, usage }) {
    if (!model && !usage) return;
    this.#models.add(model ?? "");
    this.#spent.inputTokens += usage?.inputTokens ?? 0;
    this.#spent.outputTokens += usage?.outputTokens ?? 0;
    const cost = numberIn(usage?.costUsd);
    if (cost === undefined) this.#spent.unpricedCalls += 1;
    else this.#spent.costUsd = (this.#spent.costUsd ?? 0) + cost;
    if (this.#time) this.#draw();
  }

  /** @param {string} endedAt */
  end(endedAt) {
    this.#time = timeBetween(this.#startedAt, endedAt);
    this.#draw();
  }

  #draw() {
    setText(this.entry, workInWords([...this.#models], this.#time, this.#spent));
  }
}
