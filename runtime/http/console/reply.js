import { find, setText, stamp } from "./dom.js";

const [encoder, decoder] = [new TextEncoder(), new TextDecoder("utf-8", { ignoreBOM: true })];

/** One message of the model, put together from pieces that may overlap or come early. */
export class Reply {
  entry = stamp("reply");
  /** The stream broke, and nothing has said since that the reply goes on. */
  isInDoubt = false;
  /** Pieces of reasoning have no offset, so they are shown only to a reader who has had them all. */
  hasAllReasoning = false;
  #text = find(".text", this.entry);
  #reasoning = find(".reasoning p", this.entry);
  #shownBytes = 0;
  /** @type {{offset: number, bytes: Uint8Array}[]} Pieces that lie beyond a gap, in order. */
  #early = [];

  /** @param {string} id @param {number} after The `seq` of a stored event that precedes its end. */
  constructor(id, after) {
    this.id = id;
    this.after = after;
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
      if (fresh.length) this.#text.append(decoder.decode(fresh));
      this.#shownBytes += fresh.length;
      return false;
    });
    return this.#early.length === 0;
  }

  /** @param {string} text */
  addReasoning(text) {
    if (!this.hasAllReasoning) return;
    this.#reasoning.append(text);
    find(".reasoning", this.entry).hidden = false;
  }

  /** @param {string} text @param {string} [reasoning] */
  finish(text, reasoning = this.#reasoning.textContent) {
    setText(this.#text, text);
    setText(this.#reasoning, reasoning);
    this.entry.normalize();
    find(".reasoning", this.entry).hidden = !reasoning;
    this.entry.hidden = !text && !reasoning;
    this.entry.ariaBusy = "false";
  }
}
