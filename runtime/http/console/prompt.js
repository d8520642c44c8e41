/** @import { Attachment, Envelope } from "./wire.js" */

import { bounded, el, find, setText, stamp } from "./dom.js";
import { revealed } from "./exact.js";
import { senderOf } from "./seats.js";

const LONG_LINES = 15;
const LONG_CHARS = 1_500;

/**
 * A message to the model, as an entry of the transcript.
 * @param {string} text
 * @param {Envelope} [mail] What comes from a seat, a job or a timer must not pass for a person's word.
 * @param {Attachment[]} [attachments]
 */
export function promptEntry(text, mail, attachments = []) {
  const entry = stamp("prompt-entry");
  setText(find(".text", entry), text);
  if (text.length > LONG_CHARS || text.split("\n").length > LONG_LINES) bounded(find(".text", entry));
  for (const { displayName, path, filePath, type } of attachments) {
    entry.append(el("span", "attachment", revealed(`Attached: ${displayName || path || filePath || type}`)));
  }
  if (mail) {
    entry.classList.add("mail");
    find(".unseen", entry).replaceWith(el("span", "facts", originOf(mail)));
  }
  return entry;
}

/** @param {HTMLElement} entry Of a person's message that began a run. @param {string} eventId */
export function offerRewind(entry, eventId) {
  entry.dataset.event = eventId;
  entry.append(stamp("rewind-button"));
}

/** @param {Envelope} mail */
function originOf(mail) {
  if (mail.jobId !== undefined) return `From the runtime, about ${mail.jobId}`;
  if (mail.timerId !== undefined) return `From timer ${mail.timerId}`;
  return `Mail from ${senderOf(mail)}`;
}
