/** @import { Address, Envelope, Mail, Seat } from "./wire.js" */

import { get, oneAtATime } from "./api.js";
import { arrange, find, setText, stamp, when } from "./dom.js";
import { linkTo } from "./thread-list.js";

const NEWEST_MAIL = 20;
/** Each state as a badge's colour, and its word. */
const BADGES = /** @type {const} */ ({
  running: ["running", "Running"],
  sleeping: ["idle", "Sleeping"],
  sent: ["waiting", "Sent"],
  queued: ["waiting", "Queued"],
  delivered: ["done", "Delivered"],
  failed: ["failed", "Failed"],
});

/** The seats and their newest mail. The mail is read only while the section is open. */
export class Seats {
  #section = /** @type {HTMLDetailsElement} */ (find("#seats"));
  #seats = new Rows("#seat-list", "seat-row");
  #mail = new Rows("#mail-list", "mail-row");

  /** @param {(error: unknown) => void} failed */
  constructor(failed) {
    this.refresh = oneAtATime(() => this.#load(), failed);
    this.#section.addEventListener("toggle", () => void this.refresh());
  }

  /** Threads change all the time, and a closed section shows nothing of that. */
  async refreshIfOpen() {
    if (this.#section.open) await this.refresh();
  }

  async #load() {
    /** @type {{seats: Seat[]}} */
    const { seats } = await get("seats");
    this.#section.hidden = seats.length === 0;
    if (!this.#section.open) return;
    this.#seats.show(seats, nameOf, drawSeat);
    /** @type {{mail: Mail[]}} */
    const { mail } = await get(`mail?limit=${NEWEST_MAIL}`);
    this.#mail.show(mail, ({ messageId }) => messageId, drawMail);
    find("#no-mail").hidden = mail.length > 0;
  }
}

/** A list whose items keep their rows, and so the focus and what was unfolded. */
class Rows {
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
}

/** @param {HTMLElement} row @param {Seat} seat */
function drawSeat(row, seat) {
  if (seat.sessionId) find("a", row).setAttribute("href", linkTo(seat.sessionId));
  else find("a", row).removeAttribute("href");
  setText(find(".title", row), nameOf(seat));
  const waiting = seat.mailWaiting > 0 && `${seat.mailWaiting} unread`;
  setText(find(".where", row), [waiting, seat.charter].filter(Boolean).join(" · "));
  drawBadge(row, seat.state);
}

/** @param {HTMLElement} row @param {Mail} mail */
function drawMail(row, mail) {
  setText(find(".route", row), `${senderOf(mail)} → ${nameOf(mail.to)}`);
  setText(find("time", row), when(mail.sentAt, "second"));
  setText(find(".text", row), mail.text);
  setText(find(".error", row), mail.error?.message ?? "");
  drawBadge(row, mail.state);
}

/** @param {HTMLElement} row @param {keyof typeof BADGES} state */
function drawBadge(row, state) {
  const [colour, word] = BADGES[state];
  find(".state", row).dataset.state = colour;
  setText(find(".state", row), word);
}

/** @param {Address} address */
const nameOf = ({ workspace, label }) => `${workspace}/${label}`;

/** @param {Envelope} envelope */
export function senderOf({ from, noticeOf }) {
  if (from) return nameOf(from);
  return noticeOf ? "the runtime" : "a client";
}
