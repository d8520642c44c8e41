import { keep, kept } from "./kept.js";

/** @typedef {HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement} Control */

/** What has been entered into a card's controls. It outlives a reload, or a turn of the inbox's page. */
export class Typed {
  isUnsent = false;
  #form;
  #name;

  /** @param {HTMLElement} form @param {string} requestId */
  constructor(form, requestId) {
    this.#form = form;
    this.#name = `typed/${requestId}`;
    form.addEventListener("input", () => {
      this.isUnsent = this.#controls().some((control) => isForText(control) && control.value !== control.defaultValue);
      keep(this.#name, Object.fromEntries(this.#controls().map((control) => [nameOf(control), stateOf(control)])));
    });
  }

  /** @param {string} prefix Of a control's name. */
  hasKept(prefix) {
    return Object.keys(kept(this.#name) ?? {}).some((name) => name.startsWith(prefix));
  }

  restore() {
    /** @type {Record<string, string | boolean | undefined>} */
    const states = kept(this.#name) ?? {};
    for (const control of this.#controls()) {
      const state = states[nameOf(control)];
      if (typeof state === "string") control.value = state;
      else if (state !== undefined && isTicked(control)) control.checked = state;
    }
  }

  /** @param {boolean} wasSent */
  forget(wasSent) {
    keep(this.#name, undefined);
    if (wasSent) this.isUnsent = false;
  }

  /** Text that is locked can still be selected and copied. @param {boolean} isLocked */
  setLocked(isLocked) {
    for (const control of this.#controls()) {
      control.toggleAttribute(isForText(control) ? "readonly" : "disabled", isLocked);
    }
  }

  #controls() {
    return [.../** @type {NodeListOf<Control>} */ (this.#form.querySelectorAll("input, textarea, select"))];
  }
}

/** @param {Control} control @returns {control is HTMLInputElement} */
const isTicked = (control) => control.type === "radio" || control.type === "checkbox";

/** @param {Control} control @returns {control is HTMLInputElement | HTMLTextAreaElement} */
const isForText = (control) => !["radio", "checkbox", "select-one"].includes(control.type);

/** @param {Control} control */
const nameOf = (control) => (isTicked(control) ? `${control.name}=${control.value}` : control.name);

/** @param {Control} control */
const stateOf = (control) => (isTicked(control) ? control.checked : control.value);
