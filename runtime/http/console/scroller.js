import { find } from "./dom.js";

/** A reader within this many pixels of the end is kept there as the transcript grows. */
const NEAR_END = 40;

/** Keeps the transcript at its end, until the reader leaves that. */
export class Scroller {
  #box = find("#transcript");
  #isAtEnd = true;

  constructor() {
    const box = this.#box;
    let top = 0;
    box.addEventListener("scroll", () => {
      const isNearEnd = box.scrollHeight - box.scrollTop - box.clientHeight < NEAR_END;
      this.#isAtEnd = isNearEnd || (this.#isAtEnd && box.scrollTop >= top);
      top = box.scrollTop;
    });
    // A reader who unfolds something wants to see its start.
    box.addEventListener("click", ({ target }) => {
      const folded = /** @type {Element} */ (target).closest("details:not([open]), .unfold");
      if (folded && box.scrollHeight > box.clientHeight) this.#isAtEnd = false;
    });
    const resized = new ResizeObserver(() => this.#isAtEnd && box.scrollTo(0, box.scrollHeight));
    resized.observe(box);
    resized.observe(find("#transcript > div"));
  }

  toEnd() {
    this.#isAtEnd = true;
    this.#box.scrollTo(0, this.#box.scrollHeight);
  }

  /** Keeps what is on screen in its place while entries are added above. @param {() => Promise<void>} add */
  async keepPlace(add) {
    const fromEnd = this.#box.scrollHeight - this.#box.scrollTop;
    await add();
    this.#box.scrollTop = this.#box.scrollHeight - fromEnd;
  }
}
