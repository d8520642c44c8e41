// What a rewind would do, in words.

/** @import { RewindPreview, SkippedFile } from "./wire.js" */

import { el } from "./dom.js";
import { revealed } from "./exact.js";
import { counted } from "./format.js";

const LINES_SHOWN = 200;
const SKIPS = {
  "user-modified": "somebody else has changed it",
  "skipped-capture": "there is no copy of it",
};
const EFFECTS = {
  command: "it may have done more than change files",
  external: "another program carried it out",
  untracked: "its changes were not recorded",
};

/**
 * @param {RewindPreview} preview
 * @param {string} [directory] Paths within it are shown without it.
 */
export function describePreview({ reason, files, skippedFiles, irreversibleCalls }, directory) {
  const changes = files.map(({ path, changeType, linesAdded, linesRemoved }) => {
    const modified = `undoes +${linesAdded} −${linesRemoved}`;
    const undone = { created: "is removed", deleted: "comes back", modified };
    return line(within(directory, path), undone[changeType]);
  });
  const skipped = skippedFiles.map((file) => line(within(directory, file.path), SKIPS[file.reason]));
  const ofFiles = el("div", "of-files", ...section("Files that go back", changes), ...section("Left alone", skipped));
  if (!ofFiles.childElementCount) ofFiles.append(el("p", "hint", "No file has to go back."));
  const isUntracked = reason === "file-change-tracking-disabled";
  const effects = irreversibleCalls.map(({ toolName, summary, reason }) => {
    return line(`${toolName}: ${summary.replace(/\s+/g, " ")}`, EFFECTS[reason]);
  });
  return [
    isUntracked ? el("p", "hint", "This thread does not track its files, so they stay as they are.") : ofFiles,
    ...section("Calls whose effects may stay", effects),
  ];
}

/** @param {string[]} restored @param {SkippedFile[]} skipped @param {string} [directory] */
export function filesInWords(restored, skipped, directory) {
  const changed = `${counted(restored.length, "file")} changed.`;
  if (!skipped.length) return changed;
  const names = skipped.slice(0, 3).map(({ path }) => within(directory, path));
  return `${changed} Left alone: ${names.join(", ")}${skipped.length > 3 ? ` and ${skipped.length - 3} more` : ""}.`;
}

/** @param {string | undefined} directory @param {string} path */
function within(directory, path) {
  return directory && path.startsWith(`${directory}/`) ? path.slice(directory.length + 1) : path;
}

/** @param {string} subject @param {string} remark */
function line(subject, remark) {
  return el("li", "", el("code", "", revealed(subject, "word")), " ", el("span", "hint", remark));
}

/** @param {string} heading @param {HTMLElement[]} lines */
function section(heading, lines) {
  if (!lines.length) return [];
  const list = el("ul", "", ...lines.slice(0, LINES_SHOWN));
  if (lines.length > LINES_SHOWN) list.append(el("li", "hint", `And ${lines.length - LINES_SHOWN} more.`));
  return [el("h3", "", heading), list];
}
