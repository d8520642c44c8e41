// A tab is named after its thread, and counts the requests that wait.

let thread = "";
let waiting = 0;

/** @param {string} title Empty if no thread is open. */
export function setTabThread(title) {
  thread = title;
  show();
}

/** @param {number} count */
export function setTabCount(count) {
  waiting = count;
  show();
}

function show() {
  document.title = `${waiting ? `(${waiting}) ` : ""}${thread ? `${thread} · ` : ""}Tenuto`;
}
