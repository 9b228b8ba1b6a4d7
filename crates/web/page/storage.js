// Settings that outlive a reload, where the browser allows that. The 1 in each key is the version of its value.

/**
 * @param {string} key
 * @returns {unknown}
 */
export function recall(key) {
  try {
    return JSON.parse(localStorage.getItem(`kelir.1.${key}`) ?? "null");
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
    localStorage.setItem(`kelir.1.${key}`, JSON.stringify(value));
  } catch {
    // Storage is full or forbidden, and the page works without it.
  }
}
