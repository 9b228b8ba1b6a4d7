// The plan as a graph, coloured by platform.

import { byId, element, emptyState, factList } from "./dom.js";
import { formatBytes, formatCompact, formatCount, formatDuration } from "./format.js";
import { layOut } from "./plan-layout.js";

/** @import { Operator, Plan, Transfer } from "./types.js" */

const NODE = { width: 204, height: 78 };
const GAP = { across: 14, down: 38 };
const TRANSFERS_WITHIN_PROCESS = new Set(["feed", "run", "store", "replay"]);
const SVG = "http://www.w3.org/2000/svg";

/**
 * @template {HTMLElement} Kind
 * @param {Kind} node
 * @param {string} platform
 */
function colouredBy(node, platform) {
  node.dataset.platform = platform === "datafusion:cluster" ? "cluster" : platform.split(":")[0];
  return node;
}

/**
 * @param {number | undefined} actual
 * @param {number} estimated
 * @param {(value: number) => string} format
 * @param {string} unit
 */
function besideEstimate(actual, estimated, format, unit = "") {
  return actual === undefined
    ? `est. ${format(estimated)}${unit}`
    : `${format(actual)}${unit} · est. ${format(estimated)}`;
}

/** @param {Transfer} transfer */
function transferLabel({ name, counters = {}, estimated_bytes }) {
  const measured = Object.entries(counters).find(([counter]) => counter.startsWith("bytes"));
  return `${name} ${measured ? formatBytes(measured[1]) : `est. ${formatBytes(estimated_bytes)}`}`;
}

/** @param {Record<string, number>} counters */
const counterFacts = (counters = {}) =>
  Object.entries(counters).map(([name, value]) => [
    name,
    name.startsWith("bytes") ? formatBytes(value) : formatCount(value),
  ]);

/**
 * @param {Operator} operator
 * @param {Transfer[]} transfers
 */
function detailsOf(operator, transfers) {
  return factList([
    [operator.name, operator.detail],
    ["platform", [operator.platform, operator.algorithm].filter(Boolean).join(", ")],
    ["rows", besideEstimate(operator.actual_rows, operator.estimated_rows, formatCount)],
    ["time", besideEstimate(operator.actual_ms, operator.estimated_ms, formatDuration)],
    ...counterFacts(operator.counters),
    ...transfers.flatMap((transfer) => [
      ["moved", `${transferLabel(transfer)}, from ${transfer.from} to ${transfer.to}`],
      ["time to move", besideEstimate(transfer.actual_ms, transfer.estimated_ms, formatDuration)],
      ...counterFacts(transfer.counters),
      ...(transfer.statements ?? []).map((statement) => ["sent", statement]),
    ]),
  ]);
}

/**
 * @param {Operator} operator
 * @param {Transfer[]} transfers
 */
function nodeOf(operator, transfers) {
  const node = element(
    "button",
    { className: "operator", ariaPressed: "false", title: operator.detail },
    element(
      "span",
      { className: "heading" },
      element("strong", {}, operator.name),
      element("span", { className: "platform" }, operator.platform),
    ),
    element("span", { className: "muted" }, [operator.algorithm, operator.detail].filter(Boolean).join(" · ")),
    element(
      "span",
      {},
      besideEstimate(
        operator.actual_rows,
        operator.estimated_rows,
        formatCompact,
        operator.actual_rows === 1 ? " row" : " rows",
      ),
    ),
    element("span", {}, besideEstimate(operator.actual_ms, operator.estimated_ms, formatDuration)),
  );
  node.onclick = () => {
    const opens = node.ariaPressed !== "true";
    for (const other of byId("plan").querySelectorAll(".operator")) other.ariaPressed = String(opens && other === node);
    byId("operator-details").replaceChildren(detailsOf(operator, transfers));
    byId("operator-details").hidden = !opens;
  };
  return colouredBy(node, operator.platform);
}

/**
 * @param {HTMLElement} node
 * @param {Record<string, number>} pixels
 */
function placed(node, pixels) {
  for (const [property, length] of Object.entries(pixels)) node.style.setProperty(property, `${length}px`);
  return node;
}

/** @param {Plan} plan */
function graphOf({ operators, transfers }) {
  const moves = transfers.filter(({ name }) => !TRANSFERS_WITHIN_PROCESS.has(name));
  const movesOf = (/** @type {number} */ id) => moves.filter(({ operator }) => operator === id);
  const headroom = movesOf(operators.length - 1).length > 0 ? GAP.down - 12 : 0;
  const corners = layOut(operators).map(({ column, row }) => ({
    left: GAP.across + column * (NODE.width + GAP.across),
    top: headroom + row * (NODE.height + GAP.down),
  }));
  const width = Math.max(...corners.map(({ left }) => left)) + NODE.width + GAP.across;
  const height = Math.max(...corners.map(({ top }) => top)) + NODE.height;

  const edges = document.createElementNS(SVG, "svg");
  edges.setAttribute("width", String(width));
  edges.setAttribute("height", String(height));
  edges.ariaHidden = "true";
  const graph = placed(element("div", { className: "plan-graph" }, edges), { width, height });

  for (const operator of operators.toReversed()) {
    const { left, top } = corners[operator.id];
    const [middle, bottom] = [left + NODE.width / 2, top + NODE.height];
    for (const input of operator.inputs) {
      const [x, y] = [corners[input].left + NODE.width / 2, corners[input].top];
      const edge = edges.appendChild(document.createElementNS(SVG, "path"));
      edge.setAttribute("d", `M${x} ${y}V${bottom + 10}H${middle}V${bottom}m-4 5l4 -5l4 5`);
    }
    const ownMoves = movesOf(operator.id);
    if (ownMoves.length > 0) {
      const label = element("span", { className: "transfer" }, ownMoves.map(transferLabel).join(", "));
      graph.append(placed(label, { left: middle, top: top - 4 }));
    }
    graph.append(placed(nodeOf(operator, ownMoves), { left, top, ...NODE }));
  }
  return graph;
}

/** @param {Plan} plan */
export function showPlan(plan) {
  const platforms = [...new Set(plan.operators.map(({ platform }) => platform))];
  const times = `planned in ${formatDuration(plan.planning_ms)} · ran ${besideEstimate(plan.actual_ms, plan.estimated_ms, formatDuration)}`;
  byId("plan-overview").replaceChildren(
    ...platforms.map((platform) =>
      element("span", {}, colouredBy(element("span", { className: "swatch" }), platform), ` ${platform}`),
    ),
    element("span", { className: "trailing muted" }, times),
  );
  byId("plan-overview").hidden = false;
  byId("operator-details").hidden = true;
  byId("plan").replaceChildren(
    platforms.length > 0 ? graphOf(plan) : emptyState("No operators", "This query needed no plan."),
  );
}
