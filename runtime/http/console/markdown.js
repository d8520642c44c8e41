// A model's text as Markdown. Only the elements named here are ever made, and none of them loads anything.

/** @import { Piece } from "./wire.js" */

import { bounded, el } from "./dom.js";
import { pause } from "./liveness.js";
import { readMarkdown } from "./render.js";

const PLAIN = /** @type {const} */ (["p", "blockquote", "ul", "li", "tr", "em", "strong", "del", "code", "hr"]);
const HEADINGS = /** @type {const} */ (["h3", "h4", "h5", "h6"]);
/** What is nested deeper is shown at this depth. */
const DEEPEST = 24;
const BETWEEN_RENDERS_MS = 100;
const CHARS_A_MS = 100;

/** Shows a text that may still grow. What the server has not yet read is shown as it is. */
export class Markdown {
  #element;
  #text = "";
  #drawn = "";
  #rest = new Text();
  #isReading = false;

  /** @param {HTMLElement} element */
  constructor(element) {
    this.#element = element;
    element.classList.add("markdown");
    this.#draw([], "");
  }

  /** @param {string} text */
  show(text) {
    this.#text = text;
    if (!text.startsWith(this.#drawn)) this.#draw([], "");
    this.#showRest();
    void this.#read();
  }

  #showRest() {
    this.#rest.data = this.#text === this.#drawn ? "" : this.#text.slice(this.#drawn.trimEnd().length);
  }

  async #read() {
    if (this.#isReading) return;
    this.#isReading = true;
    while (this.#text !== this.#drawn) {
      const text = this.#text;
      const pieces = await readMarkdown(text);
      if (!pieces) break;
      if (this.#text.startsWith(text)) this.#draw(pieces, text);
      if (this.#text !== text) await pause(BETWEEN_RENDERS_MS + text.length / CHARS_A_MS);
    }
    this.#isReading = false;
  }

  /** @param {Piece[]} pieces @param {string} text */
  #draw(pieces, text) {
    this.#drawn = text;
    this.#element.replaceChildren(build(pieces));
    const last = this.#element.lastElementChild;
    (last?.matches("p, pre") ? last : this.#element).append(this.#rest);
    this.#showRest();
  }
}

/** @param {Piece[]} pieces */
function build(pieces) {
  const root = new DocumentFragment();
  /** @type {(DocumentFragment | HTMLElement)[]} */
  const open = [root];
  for (const piece of pieces) {
    const parent = open.at(-1) ?? root;
    if (piece === null) {
      open.pop();
    } else if (typeof piece === "string") {
      parent.append(piece);
    } else if (open.length > DEEPEST) {
      open.push(parent);
    } else {
      const { outer, inner = outer } = elementFor(piece.open, piece.detail);
      parent.append(outer);
      open.push(inner);
    }
  }
  for (const link of root.querySelectorAll("a")) nameHostOf(link);
  return root;
}

/**
 * @param {string} name
 * @param {string} detail
 * @returns {{outer: HTMLElement, inner?: HTMLElement}} The content goes into `inner`, if there is one.
 */
function elementFor(name, detail) {
  switch (name) {
    case "heading":
      return { outer: Object.assign(el(HEADINGS[Number(detail) - 2] ?? "h3", ""), { dir: "auto" }) };
    case "pre":
      return { outer: bounded(el("pre", "")) };
    case "ol":
      return { outer: Object.assign(el("ol", ""), { start: Number(detail) }) };
    case "table": {
      const inner = el("table", "");
      return { outer: bounded(el("div", "table", inner)), inner };
    }
    case "th":
    case "td":
      return { outer: el(name, detail) };
    case "link":
      return { outer: linkTo(detail) };
    case "image": {
      const inner = linkTo(detail);
      return { outer: el("span", "", "Image: ", inner), inner };
    }
    default: {
      const outer = el(PLAIN.find((tag) => tag === name) ?? "span", "");
      if (name === "p" || name === "li") outer.dir = "auto";
      return { outer };
    }
  }
}

/** Any other address, such as a file's, is only named. @param {string} address */
function linkTo(address) {
  const isOnTheWeb = /^https?:\/\//i.test(address) && URL.canParse(address);
  if (!isOnTheWeb) return Object.assign(el("span", ""), { title: address });
  const { href } = new URL(address);
  return Object.assign(el("a", ""), { href, title: href, target: "_blank", rel: "noopener noreferrer" });
}

/**
 * A link's words may promise another site than it leads to. An address has its own direction, since a character that
 * reorders the text around it could otherwise make it read as another.
 * @param {HTMLAnchorElement} link
 */
function nameHostOf(link) {
  const words = link.textContent;
  if (!words.trim()) link.append(link.href);
  const showsAddress = !words.trim() || words === link.href || `${words}/` === link.href;
  link.dir = showsAddress ? "ltr" : "auto";
  if (!showsAddress) link.after(" ", Object.assign(el("small", "", `(${link.host})`), { dir: "ltr" }));
}
