// Building and changing the page. A string only ever becomes a text node.

const ANNOUNCEMENTS_KEPT = 10;

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
export function el(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

/**
 * @template {HTMLElement} [T=HTMLElement]
 * @param {string} selector
 * @param {ParentNode} [within]
 */
export function find(selector, within = document) {
  const found = within.querySelector(selector);
  if (!found) throw new Error(`index.html has no ${selector}`);
  return /** @type {T} */ (found);
}

/** @param {string} id Of a template in index.html. */
export function stamp(id) {
  const template = /** @type {HTMLTemplateElement} */ (find(`template#${id}`));
  return document.importNode(find("*", template.content), true);
}

/**
 * Leaves equal text alone, so that a selection in it lasts and a screen reader does not repeat it.
 * @param {Node} node
 * @param {string} text
 */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/**
 * Unlike `disabled`, this lets a button keep the focus.
 * @param {HTMLElement} button
 * @param {boolean} isEnabled
 */
export function enable(button, isEnabled) {
  button.ariaDisabled = String(!isEnabled);
}

/** @param {HTMLElement} button */
export const isEnabled = (button) => button.ariaDisabled !== "true";

/** @param {Element} element */
export const hasFocus = (element) => element.contains(document.activeElement);

/**
 * Makes `wanted` the children of `parent`. The child that has the focus stays, and the others move round it.
 * @param {Element} parent
 * @param {Element[]} wanted
 */
export function arrange(parent, wanted) {
  let next = parent.firstElementChild;
  for (const child of wanted) {
    if (child === next || hasFocus(child)) next = child.nextElementSibling;
    else parent.insertBefore(child, next);
  }
  const kept = new Set(wanted);
  for (const child of [...parent.children]) if (!kept.has(child) && !hasFocus(child)) child.remove();
}

/**
 * A time of day, or a date too if it is not today's.
 * @param {string} timestamp
 * @param {"minute" | "second"} [precision]
 */
export function when(timestamp, precision = "minute") {
  const date = new Date(timestamp);
  const isToday = date.toDateString() === new Date().toDateString();
  const day = isToday ? {} : /** @type {const} */ ({ month: "short", day: "numeric" });
  return date.toLocaleString(undefined, { ...day, hour: "numeric", minute: "2-digit", [precision]: "2-digit" });
}

/**
 * Tells a screen reader.
 * @param {string} text
 */
export function announce(text) {
  const announcer = find("#announcer");
  announcer.append(el("p", "", text));
  if (announcer.childElementCount > ANNOUNCEMENTS_KEPT) announcer.firstElementChild?.remove();
}

/** @param {unknown} error */
export const explain = (error) => (error instanceof Error ? error.message : String(error));

/**
 * Shows what went wrong, in a place that moves nothing else.
 * @param {string} text Empty to take it away.
 */
export function warn(text) {
  setText(find("#problem-text"), text);
  find("#problem").classList.toggle("shown", text !== "");
}
