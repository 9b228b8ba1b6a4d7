// Settings that outlive a reload, where the browser allows that.

/**
 * @param {string} key
 * @returns {unknown}
 */
export function recall(key) {
  try {
    return JSON.parse(localStorage.getItem(`kelir.${key}`) ?? "null");
  } catch {
    return null;
  }
}

/**
 * @param {string} key
 * @param {unknown} value
 */
export function remember(key, value) {
  try {
    localStorage.setItem(`kelir.${key}`, JSON.stringify(value));
  } catch {
    // Storage is full or forbidden, and the page works without it.
  }
}
