// What the token allows. Controls of the classes `writes` and `owners` are hidden from those who may not use them.

/** @import { Grant } from "./wire.js" */

import { find, setText } from "./dom.js";

/** Emits `change`. */
export const grants = new EventTarget();

export const mayWrite = () => document.body.classList.contains("may-write");

/** @param {Grant} grant */
export function showGrant({ scope, name, readOnly }) {
  document.body.classList.toggle("may-write", scope !== "viewer" && !readOnly);
  document.body.classList.toggle("is-owner", scope === "owner" && !readOnly);
  setText(find("#grant"), [name, readOnly ? "read-only" : scope].filter(Boolean).join(" · "));
  grants.dispatchEvent(new Event("change"));
}
