// A bar chart of one query's time on each platform.

import { byId, element } from "./dom.js";
import { counted, formatDuration } from "./format.js";

/** @import { Run } from "./types.js" */

/**
 * @param {Run} run
 * @param {number} slowestMs
 * @param {number | null} autoMs
 */
function itemOf({ platform, elapsed_ms, rows, error }, slowestMs, autoMs) {
  const heading = element("div", { className: "run-heading" }, element("strong", {}, platform));
  const item = element("li", { className: "run" }, heading);
  item.dataset.platform = platform;
  if (elapsed_ms === null) {
    item.append(element("p", { className: "failure" }, error ?? "It did not run."));
    return item;
  }
  const facts = [
    rows !== null && counted(rows, "row"),
    platform !== "auto" && autoMs && `${(elapsed_ms / autoMs).toFixed(2)} × auto`,
  ];
  const context = element("span", { className: "muted" }, `${facts.filter(Boolean).join(" · ")} · `);
  heading.append(element("span", {}, context, element("strong", {}, formatDuration(elapsed_ms))));
  const bar = item.appendChild(element("div", { className: "run-bar" }));
  bar.style.width = `${(100 * elapsed_ms) / slowestMs}%`;
  return item;
}

/**
 * @param {string} sql
 * @param {Run[]} runs Auto comes first.
 */
export function showComparison(sql, runs) {
  const slowestMs = Math.max(...runs.map((run) => run.elapsed_ms ?? 0), Number.MIN_VALUE);
  byId("comparison").replaceChildren(
    element("ul", { className: "runs" }, ...runs.map((run) => itemOf(run, slowestMs, runs[0].elapsed_ms))),
    element("p", { className: "comparison-note muted" }, "Shorter is faster. The times are those of:"),
    element("pre", { className: "comparison-note muted" }, sql),
  );
}
