import { explain, find, isEnabled, setText } from "./dom.js";

/** A modal form. It closes when its work has succeeded, and otherwise says why not. */
export class Dialog {
  #element;
  /** @type {(() => Promise<unknown>) | undefined} */
  #work;
  #isWorking = false;

  /** @param {string} selector */
  constructor(selector) {
    this.#element = /** @type {HTMLDialogElement} */ (find(selector));
    find(".cancel", this.#element).addEventListener("click", () => this.close());
    find("form", this.#element).addEventListener("submit", (event) => {
      event.preventDefault();
      void this.#submit();
    });
  }

  /** @param {() => Promise<unknown>} work What submitting does. */
  open(work) {
    this.#work = work;
    this.showError("");
    this.#element.showModal();
  }

  close() {
    this.#element.close();
  }

  /** @param {unknown} error */
  showError(error) {
    setText(find(".error", this.#element), explain(error));
  }

  async #submit() {
    if (this.#isWorking || !isEnabled(find("button:not([type])", this.#element))) return;
    this.#isWorking = true;
    try {
      await this.#work?.();
      this.close();
    } catch (error) {
      this.showError(error);
    } finally {
      this.#isWorking = false;
    }
  }
}
