/** @import { RewindPreview, Rewound, Thread } from "./wire.js" */

import { get, hasCode, isInDoubt, post, threadPath } from "./api.js";
import { Dialog } from "./dialog.js";
import { announce, el, enable, explain, find, isEnabled, setText } from "./dom.js";
import { counted } from "./format.js";
import { patiently } from "./liveness.js";
import { describePreview, filesInWords } from "./rewind-preview.js";

/**
 * The message to before which a thread is to go back.
 * @typedef {object} Point
 * @property {Thread} thread
 * @property {string} eventId
 * @property {string} text
 * @property {{preview: RewindPreview, messages: number}} [shown] What the dialog says that this would take back.
 */

const BUSY = "The thread has a run, a waiting message or a job. Stop it, or wait for it.";

/** Rewinding the open thread: the preview, the rewind itself, and giving back the files that it overwrote. */
export class Rewind {
  #dialog = new Dialog("#rewind");
  #withFiles = /** @type {HTMLInputElement} */ (find("#rewind-files"));
  #confirm = find("#rewind .danger");
  #undo = find("#undo-rewind");
  /** @type {Point | undefined} */
  #point;
  #rewound;

  /**
   * @param {() => Thread | undefined} openThread
   * @param {(thread: string, message: string) => void} rewound It gets the message that was taken back.
   */
  constructor(openThread, rewound) {
    this.#rewound = rewound;
    find("#entries").addEventListener("click", ({ target }) => {
      const entry = /** @type {Element} */ (target).closest(".rewind")?.closest("li");
      const thread = openThread();
      if (!entry || !thread) return;
      this.#open({ thread, eventId: entry.dataset.event ?? "", text: find(".text", entry).textContent });
    });
    this.#undo.addEventListener("click", () => isEnabled(this.#undo) && this.#giveFilesBack());
  }

  /** Takes away what is said of the last rewind. */
  clear() {
    this.#say("", false);
  }

  /** Another thread has been opened. */
  leave() {
    this.#point = undefined;
    this.#dialog.close();
    this.clear();
  }

  /** @param {Point} point */
  #open(point) {
    this.#point = point;
    this.clear();
    setText(find("#rewind blockquote"), point.text);
    setText(find("#rewind-extent"), "");
    find("#rewind-preview").replaceChildren(el("p", "hint", "Looking at what has changed…"));
    find("#rewind .choice").hidden = true;
    this.#withFiles.checked = true;
    enable(this.#confirm, false);
    this.#dialog.open(() => this.#rewind(point));
    this.#showPreview(point).catch((error) => this.#point === point && this.#dialog.showError(error));
  }

  /** Returns whether the dialog showed the same before. @param {Point} point */
  async #showPreview(point) {
    const preview = await patiently(() => previewOf(point));
    if (this.#point !== point) return false;
    const messages = document.querySelectorAll(`#entries > [data-event="${point.eventId}"] ~ .prompt`).length;
    const before = point.shown;
    point.shown = { preview, messages };
    const later = messages ? `, including ${counted(messages, "later message")}` : "";
    setText(find("#rewind-extent"), `The model forgets this message and all that followed${later}.`);
    find("#rewind-preview").replaceChildren(...describePreview(preview, point.thread.directory));
    find("#rewind .choice").hidden = preview.reason === "file-change-tracking-disabled";
    enable(this.#confirm, true);
    if (preview.reason === "session-busy") throw new Error(BUSY);
    return JSON.stringify(before) === JSON.stringify(point.shown);
  }

  /** @param {Point} point */
  async #rewind(point) {
    if (!(await this.#showPreview(point))) throw new Error("The thread has changed. Look at this preview again.");
    const { thread, eventId, text } = point;
    const withFiles = this.#withFiles.checked && !find("#rewind .choice").hidden;
    const body = { eventId, mode: withFiles ? "conversation-and-files" : "conversation" };
    const sent = /** @type {Promise<Rewound>} */ (post(`${threadPath(thread.id)}/rewind`, body));
    const result = await sent.catch((error) => findOut(point, error));
    if (result) checkOutcome(result);
    if (this.#point !== point) return;
    this.#dialog.close();
    if (!withFiles) this.#say("Rewound. The files stay as they are.", false);
    else if (!result) this.#say("Rewound.", Boolean(point.shown?.preview.files.length));
    else this.#sayOfFiles("Rewound.", result, result.restoredFiles.length > 0);
    this.#rewound(thread.id, text);
  }

  async #giveFilesBack() {
    const point = this.#point;
    if (!point) return;
    enable(this.#undo, false);
    try {
      const result = /** @type {Rewound} */ (await post(`${threadPath(point.thread.id)}/rewind/undo`, {}));
      checkOutcome(result);
      if (this.#point === point) this.#sayOfFiles("The files are as before the rewind.", result, false);
    } catch (error) {
      const failure = isInDoubt(error) ? "The files may not have come back." : "The files have not come back.";
      if (this.#point === point) this.#say(`${failure} ${explain(error)}`, true);
    }
  }

  /** @param {string} preface @param {Rewound} result @param {boolean} canUndo */
  #sayOfFiles(preface, { restoredFiles, skippedFiles }, canUndo) {
    this.#say(`${preface} ${filesInWords(restoredFiles, skippedFiles, this.#point?.thread.directory)}`, canUndo);
  }

  /** @param {string} words @param {boolean} canUndo */
  #say(words, canUndo) {
    if (!canUndo && document.activeElement === this.#undo) find("#prompt").focus();
    setText(find("#rewound p"), words);
    if (words) announce(words);
    this.#undo.hidden = !canUndo;
    enable(this.#undo, true);
  }
}

/** @param {Point} point @returns {Promise<RewindPreview>} */
const previewOf = ({ thread, eventId }) => get(`${threadPath(thread.id)}/rewind-points/${eventId}`);

/**
 * Resolves if a rewind whose reply was lost has happened. Its point is then gone.
 * @param {Point} point
 * @param {unknown} error
 */
async function findOut(point, error) {
  if (!isInDoubt(error)) throw error;
  try {
    await patiently(() => previewOf(point));
  } catch (refusal) {
    if (hasCode(refusal, "invalid_params")) return undefined;
    throw refusal;
  }
  throw new Error("No reply came, and so far the thread has not been rewound. Try again.");
}

/** @param {Rewound} result */
function checkOutcome({ outcome, error }) {
  if (outcome === "session-busy") throw new Error(BUSY);
  if (outcome !== "success") throw new Error(error ?? `It ended as ${outcome}.`);
}
