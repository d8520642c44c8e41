/** @import { Thread } from "./wire.js" */

import { Attempt, get, post } from "./api.js";
import { explain, find, setText } from "./dom.js";

/** @param {(thread: Thread) => void} created */
export function offerNewThreads(created) {
  const dialog = /** @type {HTMLDialogElement} */ (find("#new-thread"));
  const title = /** @type {HTMLInputElement} */ (find("#new-title"));
  const workspace = /** @type {HTMLSelectElement} */ (find("#new-workspace"));
  const attempt = new Attempt();
  /** @param {unknown} error */
  const showError = (error) => setText(find(".error", dialog), explain(error));

  async function listWorkspaces() {
    /** @type {{workspaces: {name: string}[]}} */
    const { workspaces } = await get("workspaces");
    const chosen = workspace.value;
    workspace.replaceChildren(...workspaces.map(({ name }) => new Option(name, name, false, name === chosen)));
  }

  async function create() {
    const body = { title: title.value, workspace: workspace.value || undefined };
    /** @type {Thread} */
    const thread = await post("threads", body, attempt.keyFor(body));
    attempt.succeeded();
    title.value = "";
    dialog.close();
    created(thread);
  }

  find("#start-thread").addEventListener("click", () => {
    showError("");
    dialog.showModal();
    listWorkspaces().catch(showError);
  });
  find("#cancel-thread").addEventListener("click", () => dialog.close());
  find("form", dialog).addEventListener("submit", (event) => {
    event.preventDefault();
    create().catch(showError);
  });
}
