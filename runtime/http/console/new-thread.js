/** @import { Thread } from "./wire.js" */

import { get, newKey, post, withSecondTry } from "./api.js";
import { Dialog } from "./dialog.js";
import { find } from "./dom.js";

/** @param {(thread: Thread) => void} created */
export function offerNewThreads(created) {
  const dialog = new Dialog("#new-thread");
  const title = /** @type {HTMLInputElement} */ (find("#new-title"));
  const workspace = /** @type {HTMLSelectElement} */ (find("#new-workspace"));
  const plansFirst = /** @type {HTMLInputElement} */ (find("#new-plan"));
  /** @type {Map<string, string>} A key for each thing that was tried since the dialog opened. */
  const keys = new Map();

  async function listWorkspaces() {
    /** @type {{workspaces: {name: string}[]}} */
    const { workspaces } = await get("workspaces");
    const chosen = workspace.value;
    workspace.replaceChildren(...workspaces.map(({ name }) => new Option(name, name, false, name === chosen)));
  }

  async function create() {
    const mode = plansFirst.checked ? "plan" : undefined;
    const body = { title: title.value, workspace: workspace.value || undefined, mode, enableFileChangeTracking: true };
    const key = keys.get(JSON.stringify(body)) ?? newKey();
    keys.set(JSON.stringify(body), key);
    const thread = /** @type {Thread} */ (await withSecondTry(() => post("threads", body, key)));
    title.value = "";
    dialog.close();
    created(thread);
  }

  find("#start-thread").addEventListener("click", () => {
    keys.clear();
    dialog.open(create);
    listWorkspaces().catch((error) => dialog.showError(error));
  });
}
