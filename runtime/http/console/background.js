/** @import { Job, JobProgress, ThreadDetail, Timer } from "./wire.js" */

import { get, hasCode, remove, threadPath, withSecondTry } from "./api.js";
import { Dialog } from "./dialog.js";
import { Rows, announce, find, setBadge, setText } from "./dom.js";
import { revealed } from "./exact.js";
import { when } from "./format.js";
import { pause, refresher } from "./liveness.js";

const BETWEEN_READS_MS = 1_000;

/** What goes on in the open thread beside its runs: its jobs and its timers. */
export class Background {
  #jobs = new Rows("#jobs", "job-row");
  #timers = new Rows("#timers", "timer-row");
  /** Rows come and go under the pointer, so this names the one that was clicked before anything is done to it. */
  #dialog = new Dialog("#end-background");
  #refreshProgress = refresher(() => this.#loadProgress());

  constructor() {
    this.#jobs.list.addEventListener("toggle", () => void this.#refreshProgress(), { capture: true });
  }

  clear() {
    this.#jobs.clear();
    this.#timers.clear();
  }

  /** @param {ThreadDetail} thread */
  show({ id, status: { jobs, timers } }) {
    const path = threadPath(id);
    this.#jobs.show(jobs, (job) => job.id, (row, job) => this.#drawJob(row, job, `${path}/jobs/${job.id}`));
    this.#timers.show(timers, (timer) => String(timer.id), (row, timer) => {
      this.#drawTimer(row, timer, `${path}/timers/${timer.id}`);
    });
  }

  /** @param {HTMLElement} row @param {Job} job @param {string} path */
  #drawJob(row, { id, kind, description, detached, startedAt, endsAt }, path) {
    row.dataset.path = path;
    setRevealed(find(".what", row), description);
    if (kind === "call") setBadge(find(".state", row), "waiting", "Waiting");
    else setBadge(find(".state", row), "running", detached ? "Detached" : "Running");
    const end = endsAt ? `, and may run until ${when(endsAt)}` : "";
    setText(find(".hint", row), `${id} began at ${when(startedAt)}${end}.`);
    const stop = find("button", row);
    stop.ariaLabel = `Stop job: ${description}`;
    // Without `wake=false`, the notice of this stop would start a run.
    stop.onclick = () => this.#confirm("Stop the job", description, `${path}?wake=false`);
  }

  /** @param {HTMLElement} row @param {Timer} timer @param {string} path */
  #drawTimer(row, { prompt, nextRunAt, cron, tz = "UTC", cancelOnMessage }, path) {
    setText(find(".what", row), prompt);
    setText(find(".text", row), prompt);
    setBadge(find(".state", row), "idle", `${cron ? "Next" : "Due"} ${when(nextRunAt)}`);
    const repeats = cron ? `It repeats by ${cron}, in ${tz}.` : "It is sent once.";
    setText(find(".hint", row), cancelOnMessage ? `${repeats} A person's message removes it.` : repeats);
    const button = find("button", row);
    button.ariaLabel = `Remove timer: ${prompt}`;
    button.onclick = () => this.#confirm("Remove the timer", prompt, path);
  }

  /** @param {string} action @param {string} subject @param {string} path */
  #confirm(action, subject, path) {
    for (const part of ["h2", ".danger"]) setText(find(`#end-background ${part}`), action);
    setText(find("#end-background blockquote"), subject);
    this.#dialog.open(async () => {
      await withSecondTry(() => remove(path));
      this.#dialog.close();
      find("#transcript").focus();
      announce(`${action}: done.`);
    });
  }

  /** No event tells of what a parked thread's detached command prints, so a job is read while it is unfolded. */
  async #loadProgress() {
    const rows = [.../** @type {NodeListOf<HTMLElement>} */ (this.#jobs.list.querySelectorAll("li:has([open])"))];
    if (!rows.length) return;
    await Promise.all(rows.map(showProgress));
    await pause(BETWEEN_READS_MS);
    void this.#refreshProgress();
  }
}

/** @param {HTMLElement} row */
async function showProgress(row) {
  try {
    const { progress } = /** @type {{progress: JobProgress | null}} */ (await get(row.dataset.path ?? ""));
    const text = progress?.recentOutput ?? progress?.recentActivity?.map(({ message }) => message).join("\n") ?? "";
    const box = find("pre", row);
    const isAtEnd = box.scrollHeight - box.scrollTop - box.clientHeight < 1;
    box.hidden = !text;
    setText(box, text);
    if (isAtEnd) box.scrollTop = box.scrollHeight;
  } catch (error) {
    if (!hasCode(error, "session_not_found")) throw error;
  }
}

/** @param {HTMLElement} element @param {string} text */
function setRevealed(element, text) {
  if (element.title !== text) element.replaceChildren(revealed(text));
  element.title = text;
}
