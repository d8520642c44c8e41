// The control for each kind of field in a JSON Schema.

/** @import { Field } from "./wire.js" */

import { withEndsOf } from "./argument-editor.js";
import { el } from "./dom.js";
import { numberIn, parseExactly, revealed } from "./exact.js";
import { counted } from "./format.js";

/**
 * @typedef {object} Control
 * @property {HTMLElement} element
 * @property {boolean} [isGroup] It has an input for each choice.
 * @property {() => unknown} read Gives undefined if it was left empty.
 * @property {() => string} fault Is empty if the page can find none.
 */

/** @typedef {{value: unknown, title: string}} Choice */

const INPUT_TYPES = new Map([
  ["email", "email"],
  ["uri", "url"],
  ["date", "date"],
  ["date-time", "datetime-local"],
]);

/** @param {string} name @param {Field} given @param {boolean} isRequired @returns {Control} */
export function controlFor(name, given, isRequired) {
  const field = withoutNull({ ...given, default: given.default ?? undefined });
  if (field.type === "boolean") return yesOrNo(name, field);
  const isList = field.type === "array";
  const choices = choicesOf(isList ? Object(field.items) : field);
  if (choices.length) return isList ? severalOf(name, field, choices, isRequired) : oneOf(name, field, choices);
  if (field.type === "number" || field.type === "integer") return number(name, field);
  if (field.type === "string" || field.type === undefined) return text(name, field);
  return json(name, field);
}

/**
 * An optional field is often written as a choice between its real type and null.
 * @param {Field} field
 * @returns {Field}
 */
function withoutNull(field) {
  if (Array.isArray(field.type)) {
    const types = field.type.filter((type) => type !== "null");
    return { ...field, type: types.includes("string") ? "string" : types[0] };
  }
  const options = [field.anyOf, field.oneOf].flat().filter((option) => option && option.type !== "null");
  const [only] = options;
  if (options.length !== 1 || only?.const !== undefined) return field;
  return { ...only, ...field, anyOf: only?.anyOf, oneOf: only?.oneOf };
}

/** @param {Field} field @returns {Choice[]} */
function choicesOf(field) {
  if (Array.isArray(field.enum)) {
    return field.enum.map((value, index) => ({ value, title: plain(field.enumNames?.[index] ?? value) }));
  }
  const titled = [field.oneOf, field.anyOf].flat().flatMap((choice) => (choice?.const === undefined ? [] : [choice]));
  return titled.map((choice) => ({ value: choice.const, title: plain(choice.title ?? choice.const) }));
}

/** A tick box could not tell "no" from no answer. @param {string} name @param {Field} field @returns {Control} */
function yesOrNo(name, field) {
  const choices = [true, false].map((value) => ({ value, title: value ? "Yes" : "No" }));
  const { element, chosen } = ticks("radio", name, choices, [field.default]);
  return { element, isGroup: true, read: () => chosen()[0], fault: () => "" };
}

/** @param {string} name @param {Field} field @param {Choice[]} choices @param {boolean} isRequired */
function severalOf(name, field, choices, isRequired) {
  const { element, chosen } = ticks("checkbox", name, choices, [field.default].flat());
  // To untick a default is an answer too.
  const isAnswered = () => chosen().length > 0 || isRequired || Array.isArray(field.default);
  const fewest = numberIn(field.minItems) ?? 0;
  const most = numberIn(field.maxItems) ?? Infinity;
  const isLeftOut = () => !isAnswered() || (!isRequired && !chosen().length && fewest > 0);
  function fault() {
    if (isLeftOut()) return "";
    if (chosen().length < fewest) return `Choose at least ${fewest}.`;
    return chosen().length > most ? `Choose at most ${most}.` : "";
  }
  return { element, isGroup: true, read: () => (isLeftOut() ? undefined : chosen()), fault };
}

/** @param {string} type @param {string} name @param {Choice[]} choices @param {unknown[]} defaults */
function ticks(type, name, choices, defaults) {
  const element = el("div", "choices");
  const boxes = choices.map(({ value, title }, index) => {
    const box = input({ type, name, value: String(index), checked: defaults.includes(value) });
    element.append(el("label", "choice", box, revealed(title)));
    return box;
  });
  return { element, chosen: () => choices.filter((_, index) => boxes[index]?.checked).map(({ value }) => value) };
}

/** @param {string} name @param {Field} field @param {Choice[]} choices @returns {Control} */
function oneOf(name, field, choices) {
  const element = Object.assign(el("select", "", new Option("", "")), { name });
  for (const [index, { value, title }] of choices.entries()) {
    element.add(new Option(title, String(index), false, value === field.default));
  }
  return { element, read: () => choices[element.selectedIndex - 1]?.value, fault: () => "" };
}

/** @param {string} name @param {Field} field @returns {Control} */
function number(name, field) {
  const element = input({ type: "number", name, step: "any", defaultValue: plain(field.default ?? "") });
  const least = numberIn(field.minimum) ?? -Infinity;
  const most = numberIn(field.maximum) ?? Infinity;
  function fault() {
    if (element.validity.badInput) return "Give a number.";
    if (!element.value) return "";
    if (field.type === "integer" && !Number.isInteger(element.valueAsNumber)) return "Give a whole number.";
    if (element.valueAsNumber < least) return `Give ${least} or more.`;
    return element.valueAsNumber > most ? `Give ${most} or less.` : "";
  }
  // The box takes `.5` and `007`, which JSON does not.
  const read = () => (element.value ? (valueIn(element.value) ?? element.valueAsNumber) : undefined);
  return { element, read, fault };
}

/** @param {string} name @param {Field} field @returns {Control} */
function text(name, field) {
  const given = plain(field.default ?? "");
  const type = INPUT_TYPES.get(String(field.format));
  const isInstant = type === "datetime-local";
  const element = type ? input({ type }) : el("textarea", "");
  Object.assign(element, { name, dir: "auto", defaultValue: isInstant ? onLocalClock(given) : given });
  if (isInstant) element.setAttribute("step", "1");
  const untouched = element.value;
  const shortest = numberIn(field.minLength) ?? 0;
  const longest = numberIn(field.maxLength) ?? Infinity;
  function fault() {
    if (element.validity.typeMismatch) return type === "email" ? "Give an email address." : "Give a whole URL.";
    if (element.validity.badInput) return isInstant ? "Give a whole date and time." : "Give a whole date.";
    const length = [...element.value].length;
    if (length && length < shortest) return `Give at least ${counted(shortest, "character")}.`;
    return length > longest ? `Give at most ${counted(longest, "character")}.` : "";
  }
  function read() {
    if (!element.value) return undefined;
    if (element.value === untouched) return given;
    return isInstant ? new Date(element.value).toJSON() : withEndsOf(given, element.value);
  }
  return { element, read, fault };
}

/** @param {string} name @param {Field} field @returns {Control} */
function json(name, field) {
  const defaultValue = field.default === undefined ? "" : JSON.stringify(field.default, undefined, 2);
  const element = Object.assign(el("textarea", "code"), { name, rows: 1, defaultValue, placeholder: "JSON" });
  const read = () => valueIn(element.value);
  return { element, read, fault: () => (element.value.trim() && read() === undefined ? "This is not JSON." : "") };
}

/** @param {string} instant */
function onLocalClock(instant) {
  const date = new Date(instant);
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toJSON()?.slice(0, 19) ?? "";
}

/** @param {string} source */
function valueIn(source) {
  try {
    return parseExactly(source);
  } catch {
    return undefined;
  }
}

/** @param {unknown} value */
export const plain = (value) => (typeof value === "string" ? value : JSON.stringify(value));

/** @param {Partial<HTMLInputElement>} properties @returns {HTMLInputElement} */
export const input = (properties) => Object.assign(el("input", ""), { autocomplete: "off" }, properties);
