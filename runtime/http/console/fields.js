// The controls of a question or a form. The server checks what they give.

/** @import { Field, Form, Question } from "./wire.js" */

import { el } from "./dom.js";
import { parseExactly, revealed } from "./exact.js";

/** @typedef {{element: HTMLElement, read(): unknown}} Control `read` gives undefined if it was left empty. */

/**
 * A choice and free text exclude each other, so that what is sent is what can be seen.
 * @param {Question} question
 * @returns {Control}
 */
export function questionControl({ question, choices = [], allowFreeform }) {
  const radios = choices.map(() => input({ type: "radio", name: "choice", required: true }));
  const box = input({ type: "text", dir: "auto", required: !choices.length });
  const element = el("fieldset", "", el("legend", "text", question));
  element.append(...radios.map((radio, index) => el("label", "choice", radio, revealed(choices[index] ?? ""))));
  if (allowFreeform) element.append(el("label", "", choices.length ? "Or in your own words" : "Your answer", box));
  element.addEventListener("input", ({ target }) => {
    if (target !== box) box.value = "";
    for (const radio of radios) Object.assign(radio, { required: !box.value, checked: radio === target });
  });
  return { element, read: () => box.value || choices[radios.findIndex((radio) => radio.checked)] };
}

/** @param {Form} form @returns {Control} */
export function formControl({ message, requestedSchema: { properties, required } }) {
  const element = el("fieldset", "", el("legend", "text", message));
  const fields = Object.entries(properties).map(([name, given]) => {
    /** @type {Field} */
    const field = Object(given);
    const isRequired = Array.isArray(required) && required.includes(name);
    const control = fieldControl(field, isRequired);
    const label = el("label", "", revealed(plain(field.title ?? name)), isRequired ? "" : " (optional)");
    if (field.description) label.append(el("small", "", plain(field.description)));
    label.append(control.element);
    element.append(label);
    return { name, control };
  });
  return { element, read: () => Object.fromEntries(fields.map(({ name, control }) => [name, control.read()])) };
}

/** @param {Field} field @param {boolean} required @returns {Control} */
function fieldControl(field, required) {
  const multiple = field.type === "array";
  const choices = choicesOf(multiple ? Object(field.items) : field);
  if (choices.length) {
    const defaults = [field.default].flat();
    const options = choices.map(({ value, title }) => new Option(title, "chosen", false, defaults.includes(value)));
    const element = Object.assign(el("select", ""), { multiple, required });
    element.append(...(multiple ? [] : [new Option("", "")]), ...options);
    const chosen = () => choices.filter((_, index) => options[index]?.selected).map(({ value }) => value);
    return { element, read: () => (multiple && chosen().length ? chosen() : chosen()[0]) };
  }
  const isNumber = field.type === "number" || field.type === "integer";
  const element = input({ type: isNumber ? "number" : "text", step: field.type === "number" ? "any" : "1", required });
  if (field.default !== undefined) element.value = plain(field.default);
  const read = () => (field.type === "string" ? element.value : valueIn(element.value, isNumber));
  return { element, read: () => (element.value ? read() : undefined) };
}

/** @param {Field} field @returns {{value: unknown, title: string}[]} */
function choicesOf(field) {
  if (field.type === "boolean") return [true, false].map((value) => ({ value, title: value ? "Yes" : "No" }));
  const titled = [field.oneOf, field.anyOf].flat().flatMap((choice) => (choice?.const === undefined ? [] : [choice]));
  if (!Array.isArray(field.enum)) return titled.map((it) => ({ value: it.const, title: plain(it.title ?? it.const) }));
  return field.enum.map((value, index) => ({ value, title: plain(field.enumNames?.[index] ?? value) }));
}

/** @param {string} text @param {boolean} isNumber A number's box takes `.5` and `007`, which JSON does not. */
function valueIn(text, isNumber) {
  try {
    return parseExactly(text);
  } catch {
    return isNumber ? Number(text) : text;
  }
}

/** @param {unknown} value */
const plain = (value) => (typeof value === "string" ? value : JSON.stringify(value));

/** @param {Partial<HTMLInputElement>} properties */
const input = (properties) => Object.assign(el("input", ""), { autocomplete: "off" }, properties);
