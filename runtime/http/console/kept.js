// What outlives a reload of this tab, and nothing longer.

/**
 * @template T
 * @param {string} name
 * @returns {T | undefined}
 */
export function kept(name) {
  const text = sessionStorage.getItem(`tenuto/${name}`);
  return text === null ? undefined : JSON.parse(text);
}

/**
 * @param {string} name
 * @param {unknown} value Undefined to forget it.
 */
export function keep(name, value) {
  // A value that does not fit must not leave an older one in its place.
  sessionStorage.removeItem(`tenuto/${name}`);
  try {
    if (value !== undefined) sessionStorage.setItem(`tenuto/${name}`, JSON.stringify(value));
  } catch (error) {
    if (!(error instanceof DOMException && error.name === "QuotaExceededError")) throw error;
  }
}
