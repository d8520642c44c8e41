/** @import { Thread } from "./wire.js" */

import { hasCode, post, remove, threadPath, withSecondTry } from "./api.js";
import { Dialog } from "./dialog.js";
import { announce, find, setText } from "./dom.js";
import { titleOf } from "./thread-list.js";

/** Renaming and deleting. @param {() => Thread | undefined} openThread */
export function offerThreadActions(openThread) {
  const renaming = new Dialog("#rename-thread");
  const title = /** @type {HTMLInputElement} */ (find("#other-title"));
  find("#rename").addEventListener("click", () => {
    const thread = openThread();
    if (!thread) return;
    title.value = thread.title;
    renaming.open(() => withSecondTry(() => post(`${threadPath(thread.id)}/title`, { title: title.value })));
    title.select();
  });

  const deleting = new Dialog("#delete-thread");
  find("#delete").addEventListener("click", () => {
    const thread = openThread();
    if (!thread) return;
    setText(find("#doomed-title"), titleOf(thread));
    deleting.open(async () => {
      await withSecondTry(() => remove(threadPath(thread.id))).catch((error) => {
        if (!hasCode(error, "session_not_found")) throw error;
      });
      deleting.close();
      location.hash = "";
      announce(`Deleted ${titleOf(thread)}.`);
      find("#threads-heading").focus();
    });
  });
}
