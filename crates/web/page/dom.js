// Builds elements. A string always becomes a text node, so no value from data can become markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 */
export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

/**
 * @template {HTMLElement} Kind
 * @param {string} id
 * @param {new () => Kind} kind
 */
function find(id, kind) {
  const node = document.getElementById(id);
  if (!(node instanceof kind)) throw new Error(`the page has no ${kind.name} #${id}`);
  return node;
}

export const byId = (/** @type {string} */ id) => find(id, HTMLElement);
export const buttonById = (/** @type {string} */ id) => find(id, HTMLButtonElement);
export const inputById = (/** @type {string} */ id) => find(id, HTMLInputElement);
export const selectById = (/** @type {string} */ id) => find(id, HTMLSelectElement);

/**
 * Shows a message, or hides its element if it is empty.
 * @param {HTMLElement} node
 * @param {string} text
 */
export function setMessage(node, text) {
  if (node.textContent !== text) node.textContent = text;
  node.hidden = text === "";
}

/**
 * @param {string} heading
 * @param {string} explanation
 */
export const emptyState = (heading, explanation) =>
  element("p", { className: "empty" }, element("strong", {}, heading), explanation);

/** @param {string | null} value */
export const cellContent = (value) => value ?? element("span", { className: "null" }, "NULL");

/** @param {(string | null)[][]} pairs Names and their values. */
export function factList(pairs) {
  const items = pairs.flatMap(([name, value]) => [
    element("dt", {}, name ?? ""),
    element("dd", {}, cellContent(value)),
  ]);
  return element("dl", { className: "facts" }, ...items);
}
