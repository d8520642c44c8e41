// Signing in, choosing what is shown, and the feed that keeps all of it live.

import { get, hasCode, isUnauthorized } from "./api.js";
import { explain, find, setText, warn } from "./dom.js";
import { showGrant } from "./grant.js";
import { Inbox } from "./inbox.js";
import { connected, refresher } from "./liveness.js";
import { offerNewThreads } from "./new-thread.js";
import { Seats } from "./seats.js";
import { follow } from "./streams.js";
import { ThreadList, linkTo } from "./thread-list.js";
import { ThreadView } from "./thread-view.js";
import { access, askOtherTabs, offerToOtherTabs, setToken, signOutEverywhere, token } from "./token.js";

const tokenBox = /** @type {HTMLInputElement} */ (find("#token"));
let signedIn = new AbortController();

const view = new ThreadView();
const threads = new ThreadList();
const inbox = new Inbox();
const seats = new Seats();
const refreshGrant = refresher(async () => showGrant(await get("access")));

/** @param {string} [refusal] What to say if the token is not accepted. */
async function signIn(refusal = "") {
  const tokenUsed = token();
  try {
    showGrant(await get("access"));
  } catch (error) {
    // Another tab's token has come meanwhile, and is being tried.
    if (token() !== undefined && token() !== tokenUsed) return;
    return showSignIn(isUnauthorized(error) ? refusal : explain(error));
  }
  offerToOtherTabs();
  const wasAsked = !find("#sign-in").hidden;
  tokenBox.value = "";
  find("#sign-in").hidden = true;
  find("#app").hidden = false;
  find("#sign-out").hidden = token() === undefined;
  if (wasAsked) find("#threads-heading").focus();
  signedIn.abort();
  signedIn = new AbortController();
  void watch(signedIn.signal);
  showThreadInAddress();
}

/** @param {string} reason */
function showSignIn(reason) {
  signedIn.abort();
  view.show(undefined);
  find("#app").hidden = true;
  find("#sign-in").hidden = false;
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  setText(find("#sign-in-error"), reason);
  tokenBox.focus();
  tokenBox.select();
}

/** @param {AbortSignal} signal */
async function watch(signal) {
  const refresh = () => Promise.all([threads.refresh(), inbox.refresh(), seats.refreshIfOpen(), view.compare()]);
  const listener = {
    opened() {
      connected();
      void Promise.all([refreshGrant(), refresh(), seats.refresh()]);
    },
    /** @param {unknown} _ @param {string} [name] */
    heard(_, name) {
      if (name === "changed") void refresh();
    },
  };
  while (!signal.aborted) {
    await follow({}, signal, listener).catch((error) => {
      // A server that comes back on another store does not know the old place in the feed.
      if (!hasCode(error, "invalid_cursor")) throw error;
    });
  }
}

/** A narrow window shows one pane at a time. @param {string} pane */
function showPane(pane) {
  find("#app").dataset.pane = pane;
  for (const tab of find("#tabs").querySelectorAll("button")) tab.ariaCurrent = String(tab.value === pane);
}

function showThreadInAddress() {
  if (find("#app").hidden) return;
  const id = new URLSearchParams(location.hash.slice(1)).get("thread") || undefined;
  threads.select(id);
  view.show(id);
  showPane(id === undefined ? "threads" : "thread");
}

/** @param {string} link @param {string} focused A selector. */
function openThread(link, focused) {
  if (link !== location.hash) history.pushState(null, "", link);
  showThreadInAddress();
  find(focused).focus();
}

offerNewThreads((thread) => openThread(linkTo(thread.id), "#prompt"));
addEventListener("hashchange", showThreadInAddress);

find("#app").addEventListener("click", (event) => {
  const link = /** @type {Element} */ (event.target).closest("a[href^='#']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  openThread(link.getAttribute("href") ?? "", "#thread-title");
});

for (const button of document.querySelectorAll("button")) {
  if (button.name !== "pane") continue;
  button.addEventListener("click", () => {
    showPane(button.value);
    find(`#${button.value} h2:not([hidden] *)`).focus();
  });
}

access.addEventListener("refused", () => {
  setToken(undefined);
  if (!find("#app").hidden) showSignIn("The server no longer accepts this token. Paste a current one.");
});

access.addEventListener("offered", () => void signIn());

find("#sign-in form").addEventListener("submit", (event) => {
  event.preventDefault();
  setToken(tokenBox.value.trim());
  void signIn("The server does not know this token. Check that you copied all of it.");
});

find("#sign-out").addEventListener("click", signOutEverywhere);
find("#problem button").addEventListener("click", () => warn(""));

if ("rawJSON" in JSON) {
  if (token() === undefined) askOtherTabs();
  void signIn();
} else {
  warn("This browser would round the large numbers in a tool's arguments. Use a newer one.");
}
