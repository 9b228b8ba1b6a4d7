// The paged table of a result, and its downloads.

import { downloadAddress, fetchRows } from "./api.js";
import { buttonById, byId, cellContent, element, emptyState } from "./dom.js";
import { formatCount, messageOf } from "./format.js";

/** @import { Column, Result, Row } from "./types.js" */

const PAGE_SIZE = 100;
const FORMATS = { parquet: "GeoParquet", geojson: "GeoJSON", csv: "CSV" };

/**
 * @param {Column[]} columns
 * @param {Row[]} rows
 */
function tableOf(columns, rows) {
  const headings = columns.map(({ name, kind, type }) =>
    element("th", { className: kind, scope: "col", title: type }, name),
  );
  const lines = rows.map((row) => {
    const cells = row.map((value, i) =>
      element("td", { className: columns[i].kind, title: value ?? "" }, cellContent(value)),
    );
    return element("tr", {}, ...cells);
  });
  return element("table", {}, element("thead", {}, element("tr", {}, ...headings)), element("tbody", {}, ...lines));
}

export class RowsView {
  /** @type {Result | null} */
  #result = null;
  #page = 0;
  #loading = new AbortController();
  #links = Object.entries(FORMATS).map(([format, label]) => ({
    format,
    link: element("a", { download: "", title: `Download all rows as ${label}` }, label),
  }));

  constructor() {
    byId("downloads").append(...this.#links.map(({ link }) => link));
    buttonById("previous-page").onclick = () => this.#turnTo(this.#page - 1, false);
    buttonById("next-page").onclick = () => this.#turnTo(this.#page + 1, false);
  }

  /**
   * @param {Result} result
   * @param {boolean} isUpdate Whether it only follows a change in a live table.
   */
  async show(result, isUpdate) {
    this.#result = result;
    for (const { format, link } of this.#links) {
      link.href = downloadAddress(result, format);
      link.hidden = format === "geojson" && result.geometry === null;
      if (format === "parquet") link.textContent = result.geometry === null ? "Parquet" : FORMATS.parquet;
    }
    await this.#turnTo(isUpdate ? this.#page : 0, isUpdate);
  }

  /**
   * @param {number} page
   * @param {boolean} keepsScroll
   */
  async #turnTo(page, keepsScroll) {
    const result = this.#result;
    if (!result) return;
    this.#loading.abort();
    const { signal } = (this.#loading = new AbortController());
    const lastPage = Math.max(0, Math.ceil(result.rows / PAGE_SIZE) - 1);
    this.#page = Math.max(0, Math.min(page, lastPage));
    const offset = this.#page * PAGE_SIZE;
    const container = byId("rows");
    try {
      const rows = await fetchRows(result, offset, PAGE_SIZE, signal);
      container.replaceChildren(tableOf(result.columns, rows));
      if (rows.length === 0) container.append(emptyState("No rows", "The query ran, and nothing matched."));
    } catch (error) {
      if (signal.aborted) return;
      container.replaceChildren(emptyState("The rows could not be loaded", messageOf(error)));
    }
    if (!keepsScroll) container.scrollTop = 0;
    const end = Math.min(offset + PAGE_SIZE, result.rows);
    byId("page-range").textContent =
      end === 0 ? "" : `${formatCount(offset + 1)}–${formatCount(end)} of ${formatCount(result.rows)}`;
    buttonById("previous-page").disabled = this.#page === 0;
    buttonById("next-page").disabled = this.#page === lastPage;
    byId("rows-footer").hidden = false;
  }
}
