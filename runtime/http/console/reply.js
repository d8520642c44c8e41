import { el, find, setText, stamp } from "./dom.js";
import { Markdown } from "./markdown.js";

const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

/** One message of the model, put together from pieces that may overlap or come early. */
export class Reply {
  entry = stamp("reply");
  /** The stream broke, and nothing has said since that the reply goes on. */
  isInDoubt = false;
  /** Pieces of reasoning have no offset and are not replayed, so a place where some may be missing is marked. */
  mayLackReasoning = true;
  #markdown = new Markdown(find(".text", this.entry));
  #reasoning = find(".reasoning p", this.entry);
  #text = "";
  #shownBytes = 0;
  /** @type {{offset: number, bytes: Uint8Array}[]} Pieces that lie beyond a gap, in order. */
  #early = [];

  /** @param {string} id @param {number} after The `seq` of a stored event that precedes its end. */
  constructor(id, after) {
    this.id = id;
    this.after = after;
  }

  get reasoning() {
    return this.#reasoning.textContent;
  }

  /**
   * @param {number} offset In UTF-8 bytes.
   * @param {string} text
   * @returns {boolean} Whether there is no gap.
   */
  addText(offset, text) {
    this.#early.push({ offset, bytes: encoder.encode(text) });
    this.#early.sort((a, b) => a.offset - b.offset);
    this.#early = this.#early.filter(({ offset, bytes }) => {
      if (offset > this.#shownBytes) return true;
      const fresh = bytes.subarray(this.#shownBytes - offset);
      this.#text += decoder.decode(fresh);
      this.#shownBytes += fresh.length;
      return false;
    });
    this.#markdown.show(this.#text);
    return this.#early.length === 0;
  }

  /** @param {string} text */
  addReasoning(text) {
    this.#reasoning.append(this.mayLackReasoning ? `… ${text}` : text);
    this.mayLackReasoning = false;
    find(".reasoning", this.entry).hidden = false;
  }

  /** @param {string} text @param {string} [reasoning] */
  finish(text, reasoning = this.reasoning) {
    this.#markdown.show(text);
    setText(this.#reasoning, reasoning);
    find(".reasoning", this.entry).hidden = !reasoning;
    find(".text", this.entry).hidden = !text.trim();
    this.entry.hidden = !text.trim() && !reasoning;
    this.entry.ariaBusy = "false";
  }

  markCutShort() {
    this.entry.append(el("small", "", "Cut short"));
  }
}
