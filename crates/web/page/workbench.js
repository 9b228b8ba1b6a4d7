// Joins the editor, the server and the views of a result.

import { ApiError, fetchAnswer, fetchComparison } from "./api.js";
import { previewSql, showCatalog } from "./catalog.js";
import { showComparison } from "./comparison.js";
import { buttonById, byId, element, selectById, setMessage } from "./dom.js";
import { Editor } from "./editor.js";
import { counted, formatDuration, messageOf } from "./format.js";
import { QueryHistory } from "./history.js";
import { LiveUpdates } from "./live.js";
import { openMapPanel } from "./map/panel.js";
import { Parameters } from "./parameters.js";
import { showPlan } from "./plan.js";
import { RowsView } from "./rows.js";

/** @import { Answer, Query, Workspace } from "./types.js" */

/** @param {string[]} warnings */
function showWarnings(warnings) {
  const container = byId("warnings");
  if (container.textContent === warnings.join("\n")) return;
  container.replaceChildren(warnings.length > 0 ? element("p", { className: "notice" }, warnings.join("\n")) : "");
}

export class Workbench {
  #parameters = new Parameters();
  #rows = new RowsView();
  #history = new QueryHistory((sql) => (this.#editor.sql = sql));
  #live = new LiveUpdates(
    (answer) => this.#show(answer, true),
    (message) => showWarnings([message]),
  );
  /** @type {Editor} */
  #editor;
  /** @type {AbortController | null} */
  #work = null;
  #resultSummary = "";

  /** @param {Workspace} workspace */
  constructor(workspace) {
    /** Null in a browser without WebGL. */
    this.mapPanel = openMapPanel(workspace, (area) => this.#parameters.setArea(area));
    this.#editor = new Editor(workspace, () => this.#parameters.adviseOn(this.#editor.sql));
    const { examples, tables } = workspace;
    this.#editor.sql = examples[0]?.sql ?? (tables[0] ? previewSql(tables[0], workspace) : "");

    byId("version").textContent = workspace.version;
    selectById("platform").append(...workspace.platforms.map((platform) => new Option(platform)));
    showCatalog(workspace, (sql) => {
      this.#editor.sql = sql;
      void this.#run();
    });

    buttonById("run").onclick = () => this.#run();
    buttonById("compare").onclick = () => this.#compare();
    buttonById("cancel").onclick = () => this.#work?.abort();
    buttonById("run").disabled = buttonById("compare").disabled = false;
    document.addEventListener("keydown", (event) => {
      if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
        event.preventDefault();
        if (!event.repeat) void this.#run();
      } else if (event.key === "Escape" && !event.defaultPrevented) {
        this.#work?.abort();
      }
    });
  }

  #run() {
    return this.#perform("Running…", async (query, signal) => {
      const answer = await fetchAnswer(query, signal);
      this.#live.follow(answer);
      await this.#show(answer, false);
    });
  }

  #compare() {
    return this.#perform("Comparing…", async (query, signal) => {
      showComparison(query.sql, await fetchComparison(query, signal));
    });
  }

  /**
   * Does one piece of work on the editor's query, in place of any that is still going.
   * @param {string} activity
   * @param {(query: Query, signal: AbortSignal) => Promise<void>} task
   */
  async #perform(activity, task) {
    const { sql } = this.#editor;
    if (sql.trim() === "") return setMessage(byId("error"), "Write a query first, or choose a table.");
    this.#work?.abort();
    const work = new AbortController();
    this.#setWork(work, activity);
    this.#history.add(sql);
    this.#editor.clearMarks();
    setMessage(byId("error"), "");
    let summary;
    try {
      await task(
        { sql, parameters: this.#parameters.values, platform: selectById("platform").value || undefined },
        work.signal,
      );
      summary = this.#resultSummary;
    } catch (error) {
      summary = work.signal.aborted ? "Cancelled" : "Failed";
      if (!work.signal.aborted) this.#showError(error, sql);
      if (this.#resultSummary) summary += " · earlier result shown";
    }
    if (this.#work === work) this.#setWork(null, summary);
  }

  /**
   * @param {AbortController | null} work
   * @param {string} summary
   */
  #setWork(work, summary) {
    this.#work = work;
    this.#live.hold(work !== null);
    const cancel = buttonById("cancel");
    if (!work && document.activeElement === cancel) buttonById("run").focus();
    cancel.disabled = !work;
    document.body.classList.toggle("is-busy", work !== null);
    Object.assign(byId("summary"), { ariaLive: "polite", textContent: summary });
  }

  /**
   * @param {unknown} error
   * @param {string} sql
   */
  #showError(error, sql) {
    const place = error instanceof ApiError ? error.place : null;
    setMessage(byId("error"), `${place ? `Line ${place.line}, column ${place.column}: ` : ""}${messageOf(error)}`);
    // The place means nothing in text that was edited meanwhile.
    if (place && this.#editor.sql === sql) this.#editor.markError(place, messageOf(error));
  }

  /**
   * @param {Answer} answer
   * @param {boolean} isUpdate Whether it only follows a change in a live table.
   */
  async #show(answer, isUpdate) {
    const { result } = answer;
    this.#resultSummary = `${counted(result.rows, "row")} in ${formatDuration(result.elapsed_ms)}`;
    // A screen reader should not announce every update.
    if (isUpdate) Object.assign(byId("summary"), { ariaLive: "off", textContent: this.#resultSummary });
    else showPlan(result.plan);
    showWarnings(result.warnings);
    await Promise.all([this.#rows.show(result, isUpdate), this.mapPanel?.show(answer, isUpdate)]);
  }
}
