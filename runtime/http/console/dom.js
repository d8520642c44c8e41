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

/** @param {HTMLElement} control */
export const isEnabled = (control) => control.ariaDisabled !== "true";

/** @param {Element} element */
export const hasFocus = (element) => element.contains(document.activeElement);

/**
 * Makes `wanted` the children of `parent`. The child that has the focus is not moved, and the others move round it.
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
  for (const child of [...parent.children]) if (!kept.has(child)) takeOut(child);
}

/** If the element has the focus, that goes to the heading of its pane. @param {Element} element */
export function takeOut(element) {
  const pane = element.closest(".pane");
  if (pane && hasFocus(element)) find("h2:not([hidden] *)", pane).focus();
  element.remove();
}

/** @param {string} label @param {string} className @param {() => void} pressed */
export function button(label, className, pressed) {
  const element = Object.assign(el("button", className, label), { type: "button" });
  element.addEventListener("click", () => isEnabled(element) && pressed());
  return element;
}

/** A list whose items keep their rows, and so the focus and what was unfolded. */
export class Rows {
  /** @type {Map<string, HTMLElement>} */
  #rows = new Map();

  /** @param {string} list A selector. @param {string} template */
  constructor(list, template) {
    this.list = find(list);
    this.template = template;
  }

  /**
   * @template T
   * @param {T[]} items
   * @param {(item: T) => string} keyOf
   * @param {(row: HTMLElement, item: T) => void} draw
   */
  show(items, keyOf, draw) {
    const before = this.#rows;
    this.#rows = new Map();
    for (const item of items) {
      const row = before.get(keyOf(item)) ?? stamp(this.template);
      draw(row, item);
      this.#rows.set(keyOf(item), row);
    }
    arrange(this.list, [...this.#rows.values()]);
  }

  clear() {
    this.#rows.clear();
    arrange(this.list, []);
  }
}

/**
 * @param {HTMLElement} badge
 * @param {string} state It gives the colour.
 * @param {string} words
 */
export function setBadge(badge, state, words) {
  badge.dataset.state = state;
  setText(badge, words);
}

/** A box that scrolls must be within the keyboard's reach. @template {HTMLElement} T @param {T} box */
export function bounded(box) {
  box.classList.add("bounded");
  box.tabIndex = 0;
  return box;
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
