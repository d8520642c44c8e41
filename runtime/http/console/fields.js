// The controls of a question or a form. The server has the last word on what they give.

/** @import { Field, Form, Question } from "./wire.js" */
/** @import { Control } from "./controls.js" */

import { hasCode } from "./api.js";
import { controlFor, input, plain } from "./controls.js";
import { el, explain, setText } from "./dom.js";
import { revealed } from "./exact.js";

let fieldsMade = 0;

/**
 * A choice and free text exclude each other, so that what is sent is what can be seen.
 * @param {Question} question
 */
export function questionControl({ question, choices = [], allowFreeform }) {
  const radios = choices.map((_, index) => input({ type: "radio", name: "choice", value: String(index) }));
  const box = input({ type: "text", name: "answer", dir: "auto", required: !choices.length });
  const element = el("fieldset", "", el("legend", "text", question));
  element.append(...radios.map((radio, index) => el("label", "choice", radio, revealed(choices[index] ?? ""))));
  if (allowFreeform) element.append(el("label", "", choices.length ? "Or in your own words" : "Your answer", box));
  const demandOne = () => radios.forEach((radio) => (radio.required = !box.value));
  element.addEventListener("input", ({ target }) => {
    if (target !== box) box.value = "";
    for (const radio of radios) radio.checked = radio === target;
    demandOne();
  });
  // By then the card has put back what was typed before a reload.
  queueMicrotask(demandOne);
  return { element, read: () => box.value || choices[radios.findIndex((radio) => radio.checked)] };
}

/** A form's fields, each with its own place for a fault. */
export class FormFields {
  element;
  /** @type {Map<string, FormField>} */
  #fields = new Map();

  /** @param {Form} form */
  constructor({ message, requestedSchema: { properties, required } }) {
    this.element = el("fieldset", "", el("legend", "text", message));
    for (const [name, schema] of Object.entries(properties)) {
      const field = new FormField(name, Object(schema), Array.isArray(required) && required.includes(name));
      this.#fields.set(name, field);
      this.element.append(field.element);
    }
  }

  /** Gives undefined, and shows every fault, if there are any. */
  read() {
    const faulty = [...this.#fields.values()].filter((field) => !field.check());
    faulty[0]?.focus();
    if (faulty.length) return undefined;
    return Object.fromEntries([...this.#fields].map(([name, field]) => [name, field.control.read()]));
  }

  /** Puts a refusal beside the field that it names, and returns whether it names one. @param {unknown} error */
  showRefusal(error) {
    const [, pointer, cause] = /at `\/([^/`]*)[^`]*`: (.*) The request stays open\.$/s.exec(explain(error)) ?? [];
    const field = this.#fields.get(pointer?.replaceAll("~1", "/").replaceAll("~0", "~") ?? "");
    if (!field || !cause || !hasCode(error, "invalid_arguments")) return false;
    field.showFault(cause);
    field.focus();
    return true;
  }
}

class FormField {
  /** @type {Control} */
  control;
  element;
  #isRequired;
  #fault = el("p", "error");
  #inputs;

  /** @param {string} name @param {Field} schema @param {boolean} isRequired */
  constructor(name, schema, isRequired) {
    const id = `field-${++fieldsMade}`;
    this.#isRequired = isRequired;
    this.control = controlFor(`field:${name}`, schema, isRequired);
    const title = [revealed(plain(schema.title ?? name)), isRequired ? "" : el("small", "", " (optional)")];
    const description = Object.assign(el("p", "hint", plain(schema.description ?? "")), { id: `${id}-hint` });
    const { element: control, isGroup } = this.control;
    if (isGroup) {
      this.element = el("fieldset", "field", el("legend", "", ...title));
    } else {
      control.id = id;
      this.element = el("div", "field", Object.assign(el("label", "", ...title), { htmlFor: id }));
    }
    this.element.append(description, control, Object.assign(this.#fault, { id: `${id}-fault` }));
    this.#inputs = /** @type {HTMLElement[]} */ (isGroup ? [...control.querySelectorAll("input")] : [control]);
    for (const box of this.#inputs) box.setAttribute("aria-describedby", `${id}-fault ${id}-hint`);
    this.element.addEventListener("input", () => this.showFault(""));
  }

  /** Returns whether it is free of faults. */
  check() {
    const isMissing = this.#isRequired && this.control.read() === undefined;
    const fault = this.control.fault() || (isMissing ? "This is required." : "");
    this.showFault(fault);
    return !fault;
  }

  /** @param {string} fault */
  showFault(fault) {
    setText(this.#fault, fault);
    for (const box of this.#inputs) box.ariaInvalid = String(fault !== "");
  }

  focus() {
    this.#inputs[0]?.focus();
  }
}
