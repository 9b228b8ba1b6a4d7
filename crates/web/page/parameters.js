// The values of $area, $from and $to.

import { byId, inputById, setMessage } from "./dom.js";

/** @typedef {{shape: string, wkt: string}} Area */

const HOW_TO_SET = {
  area: "Draw a box, polygon or point on the map to set $area.",
  from: "Pick a date and a time for $from.",
  to: "Pick a date and a time for $to.",
};
const QUOTES_AND_COMMENTS = /'[^']*'|"[^"]*"|--.*|\/\*[\s\S]*?\*\//g;

export class Parameters {
  /** @type {Area | null} */
  #area = null;
  #sql = "";

  constructor() {
    for (const name of ["from", "to"]) inputById(name).oninput = () => this.#advise();
  }

  /** Those that are set. */
  get values() {
    /** @type {Record<string, string>} */
    const values = this.#area ? { area: this.#area.wkt } : {};
    for (const name of ["from", "to"]) {
      // This number reads the field as UTC, whatever the browser's time zone.
      const epochMs = inputById(name).valueAsNumber;
      if (!Number.isNaN(epochMs)) values[name] = new Date(epochMs).toISOString().replace(".000", "");
    }
    return values;
  }

  /** @param {Area | null} area */
  setArea(area) {
    this.#area = area;
    Object.assign(byId("area"), {
      textContent: area?.shape ?? "not drawn",
      title: area?.wkt ?? "",
      className: area ? "" : "muted",
    });
    this.#advise();
  }

  /** @param {string} sql */
  adviseOn(sql) {
    this.#sql = sql.replace(QUOTES_AND_COMMENTS, " ");
    this.#advise();
  }

  #advise() {
    const { values } = this;
    const advice = Object.entries(HOW_TO_SET)
      .filter(([name]) => !(name in values) && new RegExp(`\\$${name}\\b`).test(this.#sql))
      .map(([, how]) => how);
    if (values.from > values.to) advice.push("$from is later than $to.");
    setMessage(byId("parameter-hint"), advice.join(" "));
  }
}
