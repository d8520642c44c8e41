import { el, setText } from "./dom.js";
import { parseExactly, revealed } from "./exact.js";

/** Lets an approver change a call's arguments. Each text has a box, and all other values share one, as JSON. */
export class ArgumentEditor {
  /** The names of its controls start with this. */
  static PREFIX = "argument";
  /** @type {{name: string, given: string, box: HTMLTextAreaElement}[]} */
  #texts = [];
  #others;
  #fault = el("p", "error");

  /** @param {HTMLElement} parent @param {unknown} given */
  constructor(parent, given) {
    /** @type {[string, unknown][]} */
    const others = [];
    for (const [name, value] of Object.entries(Object(given))) {
      if (typeof value !== "string") {
        others.push([name, value]);
        continue;
      }
      const box = textBox(`${ArgumentEditor.PREFIX}:${name}`, value);
      this.#texts.push({ name, given: value, box });
      parent.append(el("label", "", revealed(name), box));
    }
    this.#others = textBox(ArgumentEditor.PREFIX, JSON.stringify(Object.fromEntries(others), undefined, 2));
    this.#fault.role = "alert";
    parent.append(el("label", "", "Other arguments, as JSON", this.#others), this.#fault);
  }

  get isChanged() {
    return isChanged(this.#others) || this.#texts.some(({ box }) => isChanged(box));
  }

  /** Gives undefined, and says why, if they cannot be read. */
  read() {
    const others = objectIn(this.#others.value);
    setText(this.#fault, others ? "" : "The other arguments are not a JSON object, such as {}.");
    this.#others.ariaInvalid = String(!others);
    if (!others) return undefined;
    const texts = this.#texts.map(({ name, given, box }) => {
      return [name, isChanged(box) ? withEndsOf(given, box.value) : given];
    });
    return { ...Object.fromEntries(texts), ...others };
  }
}

/** @param {string} name @param {string} defaultValue */
function textBox(name, defaultValue) {
  return Object.assign(el("textarea", "code"), { name, defaultValue, rows: 1, spellcheck: false });
}

/** A box gives every line end as a line feed. @param {HTMLTextAreaElement} box */
const isChanged = (box) => box.value !== box.defaultValue.replace(/\r\n?/g, "\n");

/** @param {string} original @param {string} text */
export const withEndsOf = (original, text) => (original.includes("\r\n") ? text.replaceAll("\n", "\r\n") : text);

/** @param {string} text */
function objectIn(text) {
  try {
    return text.trimStart().startsWith("{") ? Object(parseExactly(text)) : undefined;
  } catch {
    return undefined;
  }
}
