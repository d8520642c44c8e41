/** @import { Address, Envelope, Mail, Seat, Thread } from "./wire.js" */

import { get, getThreads } from "./api.js";
import { Rows, find, setBadge, setText } from "./dom.js";
import { when } from "./format.js";
import { refresher } from "./liveness.js";
import { linkTo, showState } from "./thread-list.js";

const NEWEST_MAIL = 20;
/** Each state of mail as a badge's colour, and its word. */
const BADGES = /** @type {const} */ ({
  sent: ["waiting", "Sent"],
  queued: ["waiting", "Queued"],
  delivered: ["done", "Delivered"],
  failed: ["failed", "Failed"],
});

/** The seats and their newest mail. The mail is read only while the section is open. */
export class Seats {
  refresh = refresher(() => this.#load());
  #section = /** @type {HTMLDetailsElement} */ (find("#seats"));
  #seats = new Rows("#seat-list", "seat-row");
  #mail = new Rows("#mail-list", "mail-row");

  constructor() {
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
    const threads = await getThreads(seats.flatMap(({ sessionId }) => sessionId ?? []));
    this.#seats.show(seats, nameOf, (row, seat) => drawSeat(row, seat, threads.get(seat.sessionId ?? "")));
    /** @type {{mail: Mail[]}} */
    const { mail } = await get("mail", { limit: NEWEST_MAIL });
    this.#mail.show(mail, ({ messageId }) => messageId, drawMail);
    find("#no-mail").hidden = mail.length > 0;
  }
}

/** @param {HTMLElement} row @param {Seat} seat @param {Thread} [thread] */
function drawSeat(row, seat, thread) {
  if (seat.sessionId) find("a", row).setAttribute("href", linkTo(seat.sessionId));
  else find("a", row).removeAttribute("href");
  setText(find(".title", row), nameOf(seat));
  const waiting = seat.mailWaiting > 0 && `${seat.mailWaiting} unread`;
  setText(find(".where", row), [waiting, seat.charter].filter(Boolean).join(" · "));
  const isAtRest = !thread || (thread.state === "idle" && !thread.failed && !thread.stalled);
  if (!isAtRest) showState(find(".state", row), thread);
  else setBadge(find(".state", row), "idle", seat.state === "sleeping" ? "Sleeping" : "Idle");
}

/** @param {HTMLElement} row @param {Mail} mail */
function drawMail(row, mail) {
  setText(find(".route", row), `${senderOf(mail)} → ${nameOf(mail.to)}`);
  setText(find("time", row), when(mail.sentAt, "second"));
  setText(find(".text", row), mail.text);
  setText(find(".error", row), mail.error?.message ?? "");
  const [colour, word] = BADGES[mail.state];
  setBadge(find(".state", row), colour, word);
}

/** @param {Address} address */
const nameOf = ({ workspace, label }) => `${workspace}/${label}`;

/** @param {Envelope} envelope */
export function senderOf({ from, noticeOf }) {
  if (from) return nameOf(from);
  return noticeOf ? "the runtime" : "a client";
}
