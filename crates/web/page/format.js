// Numbers and times as people read them.

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const rough = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export const formatCount = (/** @type {number} */ count) => whole.format(count);
export const formatCompact = (/** @type {number} */ count) => compact.format(count);

/**
 * @param {number} count
 * @param {string} noun
 */
export const counted = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number} ms */
export function formatDuration(ms) {
  if (ms >= 999.5) return `${rough.format(ms / 1000)} s`;
  return ms < 0.1 ? "<0.1 ms" : `${ms.toFixed(ms < 10 ? 1 : 0)} ms`;
}

/** @param {number} bytes */
export function formatBytes(bytes) {
  const units = ["B", "kB", "MB", "GB", "TB"];
  const power = Math.min(units.length - 1, Math.floor(Math.log10(Math.max(bytes, 1)) / 3));
  return `${rough.format(bytes / 1000 ** power)} ${units[power]}`;
}

/**
 * A time in UTC, as fine as it must be to tell times within a span apart.
 * @param {number} epochMs
 * @param {number} spanMs
 */
export function formatTime(epochMs, spanMs) {
  const time = new Date(epochMs);
  if (Number.isNaN(time.getTime())) return String(epochMs);
  const [day, clock] = time.toISOString().split("T");
  const hours = spanMs / 3_600_000;
  return hours > 24 * 200 ? day : `${day} ${clock.slice(0, hours > 4 ? 5 : 8)}`;
}

export const messageOf = (/** @type {unknown} */ error) => (error instanceof Error ? error.message : String(error));

export const quotedName = (/** @type {string} */ name) => `"${name.replaceAll('"', '""')}"`;
