// The sidebar's tables and example queries.

import { buttonById, byId, element, factList } from "./dom.js";
import { counted, quotedName } from "./format.js";

/** @import { Table, Workspace } from "./types.js" */

/**
 * @param {Table} table
 * @param {Workspace} workspace
 */
export const previewSql = (table, workspace) =>
  `SELECT * FROM ${quotedName(table.name)} LIMIT ${workspace.limits.features}`;

/** @param {Table} table */
function sizeOf({ rows, is_exact, is_live }) {
  if (is_live) return "live";
  return rows === null ? "" : `${is_exact ? "" : "about "}${counted(rows, "row")}`;
}

/**
 * @param {Table} table
 * @param {() => void} preview
 */
function tableItem(table, preview) {
  const crs = table.columns.find((column) => column.crs)?.crs;
  const columns = table.columns.map((column) => [column.name, [column.type, column.crs].filter(Boolean).join(" ")]);
  return element(
    "li",
    {},
    element(
      "button",
      { className: "entry", title: `Preview ${table.name} from ${table.location}`, onclick: preview },
      element("strong", {}, table.name),
      element("span", { className: "muted" }, table.location),
      element("span", { className: "muted" }, [sizeOf(table), crs].filter(Boolean).join(" · ")),
    ),
    element("details", {}, element("summary", {}, counted(columns.length, "column")), factList(columns)),
  );
}

/**
 * @param {Workspace} workspace
 * @param {(sql: string) => void} run
 */
export function showCatalog(workspace, run) {
  const { tables, examples } = workspace;
  byId("tables").replaceChildren(...tables.map((table) => tableItem(table, () => run(previewSql(table, workspace)))));
  if (tables.length === 0) byId("tables").append(element("li", { className: "muted" }, "No tables were named."));

  byId("examples-section").hidden = examples.length === 0;
  for (const { title, sql } of examples) {
    byId("examples").append(
      element("li", {}, element("button", { className: "entry", onclick: () => run(sql) }, title)),
    );
  }

  // A narrow window folds the sidebar away, and folds it again once something is chosen.
  const toggle = buttonById("catalog-toggle");
  toggle.onclick = () => (toggle.ariaExpanded = String(toggle.ariaExpanded !== "true"));
  byId("catalog").onclick = ({ target }) => {
    if (!(target instanceof Element && target.closest(".entry")) || toggle.ariaExpanded !== "true") return;
    toggle.ariaExpanded = "false";
    toggle.focus();
  };
}
