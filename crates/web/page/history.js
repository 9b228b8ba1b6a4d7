// The queries that were run, newest first.

import { buttonById, byId, element } from "./dom.js";
import { recall, remember } from "./storage.js";

const LONGEST_HISTORY = 30;

export class QueryHistory {
  /** @type {string[]} */
  #queries = [];
  #open;

  /** @param {(sql: string) => void} open */
  constructor(open) {
    this.#open = open;
    const stored = recall("history");
    this.#replace(Array.isArray(stored) ? stored.map(String) : []);
    buttonById("clear-history").onclick = () => this.#replace([]);
  }

  /** @param {string} sql */
  add(sql) {
    this.#replace([sql, ...this.#queries.filter((other) => other !== sql)].slice(0, LONGEST_HISTORY));
  }

  /** @param {string[]} queries */
  #replace(queries) {
    this.#queries = queries;
    remember("history", queries);
    const items = queries.map((sql) => {
      const open = () => this.#open(sql);
      return element(
        "li",
        {},
        element("button", { className: "entry", title: sql, onclick: open }, element("code", {}, sql)),
      );
    });
    if (items.length === 0) items.push(element("li", { className: "muted" }, "Queries that you run appear here."));
    byId("history").replaceChildren(...items);
    buttonById("clear-history").hidden = queries.length === 0;
  }
}
