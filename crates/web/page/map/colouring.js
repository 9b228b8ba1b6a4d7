// Chooses colours for the values of a column.

import { formatTime } from "../format.js";

/** @typedef {{property: string, name: string, kind: string}} Field A column as the features carry it. */
/** @typedef {{colour: string, label: string}} LegendEntry */
/** @typedef {{expression: unknown, legend: LegendEntry[]}} Colouring */

export const PLAIN_COLOUR = "#149e92";
const NULL_COLOUR = "#9aa3ab";
const OTHER_COLOUR = "#6b7683";
const RAMP = ["#f2c94c", "#f39b45", "#e8684f", "#c8417a", "#9333a0", "#5b46d0"];
const CATEGORIES = ["#3b7ddd", "#ee8434", "#2fa866", "#d9485f", "#9467d8", "#22b1c4", "#d4b021", "#e377c2"];
/** Numbers that name something have no order worth showing. */
const LABEL_COLUMN = /(^|_)(cluster|id|cid)$/i;

/**
 * @param {number[]} values
 * @param {Field} field
 * @returns {Colouring} Classes that hold about as many values each.
 */
function byQuantile(values, { property, kind }) {
  const sorted = Float64Array.from(values).sort();
  const [least, greatest] = [sorted[0], sorted[sorted.length - 1]];
  const distinct = new Set(sorted);
  const isFew = distinct.size <= RAMP.length;
  const starts = isFew
    ? [...distinct]
    : [...new Set(RAMP.map((_, i) => sorted[Math.floor((i * sorted.length) / RAMP.length)]))];
  // Where most values are the least one, the rest still need a class of their own.
  if (starts.length === 1 && !isFew) starts.push([...distinct][1]);
  const colours = starts.map((_, i) => RAMP[Math.round((i * (RAMP.length - 1)) / Math.max(1, starts.length - 1))]);

  const bounds = [...starts, greatest];
  const narrowest = Math.min(...starts.map((start, i) => bounds[i + 1] - start).filter((width) => width > 0), 1);
  const numbers = new Intl.NumberFormat("en", {
    maximumFractionDigits: Math.min(20, 2 - Math.floor(Math.log10(narrowest))),
  });
  const format = (/** @type {number} */ value) =>
    kind === "time" ? formatTime(value, greatest - least) : numbers.format(value);
  const legend = starts.map((start, i) => ({
    colour: colours[i],
    label: isFew || start === greatest ? format(start) : `${format(start)} – ${format(bounds[i + 1])}`,
  }));
  const steps = starts.flatMap((start, i) => [start, colours[i]]).slice(1);
  return { expression: starts.length > 1 ? ["step", ["get", property], ...steps] : colours[0], legend };
}

/**
 * @param {unknown[]} values
 * @param {Field} field
 * @returns {Colouring} A colour for each of the commonest values, and one for the rest.
 */
function byCategory(values, { property }) {
  /** @type {Map<string, number>} */
  const counts = new Map();
  for (const value of values.map(String)) counts.set(value, (counts.get(value) ?? 0) + 1);
  const commonest = [...counts].sort((a, b) => b[1] - a[1]).slice(0, CATEGORIES.length);
  // In order of name, a live layer's colours stay put as the counts change.
  const labels = commonest.map(([label]) => label).sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
  const legend = labels.map((label, i) => ({ label: label || "(empty)", colour: CATEGORIES[i] }));
  if (counts.size > labels.length) legend.push({ label: `${counts.size - labels.length} more`, colour: OTHER_COLOUR });
  const cases = labels.flatMap((label, i) => [label, CATEGORIES[i]]);
  return { expression: ["match", ["to-string", ["get", property]], ...cases, OTHER_COLOUR], legend };
}

/**
 * @param {GeoJSON.Feature[]} features
 * @param {string} property
 */
export const valuesOf = (features, property) =>
  features.map((feature) => feature.properties?.[property] ?? null).filter((value) => value !== null);

/**
 * @param {GeoJSON.Feature[]} features
 * @param {Field} field
 * @returns {Colouring}
 */
export function colouringOf(features, field) {
  const values = valuesOf(features, field.property);
  const nullEntry = { label: "NULL", colour: NULL_COLOUR };
  if (values.length === 0) return { expression: NULL_COLOUR, legend: features.length > 0 ? [nullEntry] : [] };
  const isOrdered =
    values.every(Number.isFinite) && !(LABEL_COLUMN.test(field.name) && new Set(values).size < values.length);
  const { expression, legend } = isOrdered ? byQuantile(values, field) : byCategory(values, field);
  return {
    expression: ["case", ["==", ["get", field.property], null], NULL_COLOUR, expression],
    legend: values.length < features.length ? [...legend, nullEntry] : legend,
  };
}
