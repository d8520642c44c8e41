// The token. Each tab keeps its own copy, so that none is left on disk, and open tabs hand it to each other.

import { keep, kept } from "./kept.js";

const otherTabs = new BroadcastChannel(`tenuto ${location.pathname}`);

/** Emits `refused` when the server refuses the token or wants one, and `offered` when another tab has given one. */
export const access = new EventTarget();

/** @returns {string | undefined} */
export const token = () => kept("token");

/** @param {string | undefined} value */
export const setToken = (value) => keep("token", value);

export const askOtherTabs = () => otherTabs.postMessage({ kind: "ask" });

export function offerToOtherTabs() {
  if (token()) otherTabs.postMessage({ kind: "offer", token: token() });
}

export function signOutEverywhere() {
  otherTabs.postMessage({ kind: "sign out" });
  signOut();
}

function signOut() {
  sessionStorage.clear();
  location.reload();
}

otherTabs.addEventListener("message", ({ data }) => {
  if (data.kind === "ask") {
    offerToOtherTabs();
  } else if (data.kind === "sign out") {
    signOut();
  } else if (!token()) {
    setToken(data.token);
    access.dispatchEvent(new Event("offered"));
  }
});
