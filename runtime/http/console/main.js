// Signing in, choosing what is shown, and the feed that keeps all of it live.

/** @import { Grant, WatchEntry } from "./wire.js" */

import { Failure, access, follow, get, hasToken, oneAtATime, setToken } from "./api.js";
import { explain, find, setText, warn } from "./dom.js";
import { Inbox } from "./inbox.js";
import { offerNewThreads } from "./new-thread.js";
import { Seats } from "./seats.js";
import { ThreadList, linkTo } from "./thread-list.js";
import { ThreadView } from "./thread-view.js";

const tokenBox = /** @type {HTMLInputElement} */ (find("#token"));
const lostStreams = new Set();
let signedIn = new AbortController();

const view = new ThreadView((isLost) => showConnection("thread", isLost), readFailed);
const threads = new ThreadList((thread) => view.compare(thread), readFailed);
const inbox = new Inbox((id) => threads.titleOf(id), readFailed);
const seats = new Seats(readFailed);
const refreshGrant = oneAtATime(async () => showGrant(await get("access")), readFailed);

/** @param {string} [refusal] What to say if the token is not accepted. */
async function signIn(refusal) {
  try {
    showGrant(await get("access"));
  } catch (error) {
    const isRefusal = error instanceof Failure && error.code.startsWith("authentication_");
    return showSignIn(isRefusal ? (refusal ?? "") : explain(error));
  }
  const wasAsked = !find("#sign-in").hidden;
  tokenBox.value = "";
  find("#sign-in").hidden = true;
  find("#app").hidden = false;
  find("#sign-out").hidden = !hasToken();
  if (wasAsked) find("#threads-heading").focus();
  signedIn.abort();
  signedIn = new AbortController();
  void watch(signedIn.signal);
  showThreadInAddress();
  followWhileSeen();
}

/** The page behind it is kept, with whatever was typed there. @param {string} reason */
function showSignIn(reason) {
  signedIn.abort();
  find("#app").hidden = true;
  find("#sign-in").hidden = false;
  /** @type {HTMLDialogElement} */ (find("#new-thread")).close();
  followWhileSeen();
  setText(find("#sign-in-error"), reason);
  tokenBox.focus();
  tokenBox.select();
}

/** @param {Grant} grant */
function showGrant({ scope, name, readOnly }) {
  document.body.classList.toggle("may-write", scope !== "viewer" && !readOnly);
  setText(find("#grant"), [name, readOnly ? "read-only" : scope].filter(Boolean).join(" · "));
}

/** @param {AbortSignal} signal */
async function watch(signal) {
  const refresh = () => Promise.all([threads.refresh(), inbox.refresh(), seats.refreshIfOpen()]);
  const listener = {
    opened() {
      showConnection("feed", false);
      void Promise.all([refreshGrant(), refresh(), seats.refresh()]);
    },
    /** @param {WatchEntry} entry @param {string} [name] */
    heard(entry, name) {
      if (name === "changed") void refresh();
      else if (entry.kind === "request_settled") inbox.settled(entry);
    },
    lost: () => showConnection("feed", true),
  };
  while (!signal.aborted) {
    await follow("events?cursor=now&changes=true", {}, signal, listener).catch((error) => {
      // A server that comes back on another store does not know the old place in the feed.
      if (!(error instanceof Failure && error.code === "invalid_cursor")) throw error;
    });
  }
}

/** @param {string} stream @param {boolean} isLost */
function showConnection(stream, isLost) {
  if (isLost) lostStreams.add(stream);
  else lostStreams.delete(stream);
  document.body.classList.toggle("disconnected", lostStreams.size > 0);
  setText(find("#connection"), lostStreams.size ? "Disconnected. Reconnecting…" : "Live");
}

/** A lost connection and a refused token show in their own ways. @param {unknown} error */
function readFailed(error) {
  if (!(error instanceof Failure)) throw error;
  if (!/^(unreachable|shutting_down|authentication_)/.test(error.code)) warn(error.message);
}

/** A browser allows six connections to a server, over all its tabs, so a tab that is not seen gives one back. */
function followWhileSeen() {
  view.setFollowing(!document.hidden && !find("#app").hidden);
}

/** A narrow window shows one pane at a time. @param {string} pane */
function showPane(pane) {
  find("#app").dataset.pane = pane;
  for (const tab of find("#tabs").querySelectorAll("button")) tab.ariaCurrent = String(tab.value === pane);
}

function showThreadInAddress() {
  const id = new URLSearchParams(location.hash.slice(1)).get("thread");
  threads.select(id);
  view.show(id);
  showPane(id === null ? "threads" : "thread");
}

/** @param {string} link @param {string} focused A selector. */
function openThread(link, focused) {
  if (link !== location.hash) history.pushState(null, "", link);
  showThreadInAddress();
  find(focused).focus();
}

offerNewThreads((thread) => openThread(linkTo(thread.id), "#prompt"));
addEventListener("hashchange", showThreadInAddress);
document.addEventListener("visibilitychange", followWhileSeen);

find("#app").addEventListener("click", (event) => {
  const link = /** @type {Element} */ (event.target).closest("a");
  if (!link?.hash || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  openThread(link.hash, "#thread-title");
});

for (const button of document.querySelectorAll("button")) {
  if (button.name !== "pane") continue;
  button.addEventListener("click", () => {
    showPane(button.value);
    find(`#${button.value} h2:not([hidden] *)`).focus();
  });
}

access.addEventListener("unauthorized", () => {
  setToken(null);
  if (!find("#app").hidden) showSignIn("The server no longer accepts this token. Paste a current one.");
});

find("#sign-in form").addEventListener("submit", (event) => {
  event.preventDefault();
  setToken(tokenBox.value.trim());
  void signIn("The server does not know this token. Check that you copied all of it.");
});

find("#sign-out").addEventListener("click", () => {
  setToken(null);
  location.reload();
});

find("#problem button").addEventListener("click", () => warn(""));

if ("rawJSON" in JSON) void signIn();
else warn("This browser would round the large numbers in a tool's arguments. Use a newer one.");
