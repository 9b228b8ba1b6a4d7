// The server's JSON API. Addresses are relative, because the page's own address holds the token.

/** @import { Answer, MapData, Query, Result, Row, Run, Workspace } from "./types.js" */

export class ApiError extends Error {
  /** @param {{message: string, line?: number, column?: number}} report */
  constructor({ message, line, column }) {
    super(message);
    this.place = line ? { line, column: column ?? 1 } : null;
  }
}

/**
 * @param {string} path
 * @param {AbortSignal} [signal]
 * @param {object} [body]
 */
async function request(path, signal, body) {
  const post = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(`api/${path}`, { signal, ...post }).catch(() => null);
  const json = await response?.json().catch(() => null);
  signal?.throwIfAborted();
  if (!response) throw new ApiError({ message: "The server does not answer. Is kelir serve still running?" });
  if (response.ok && json) return json;
  throw new ApiError(json?.error ?? { message: `The server's answer (status ${response.status}) cannot be read.` });
}

/** @returns {Promise<Workspace>} */
export const fetchWorkspace = () => request("workspace");

/**
 * Runs a query, and fetches what the map shows of it.
 * @param {Query} query
 * @param {AbortSignal} signal
 * @returns {Promise<Answer>}
 */
export async function fetchAnswer(query, signal) {
  /** @type {Result} */
  const result = await request("results", signal, query);
  if (result.geometry === null) return { query, result, mapData: null };
  try {
    /** @type {MapData} */
    const mapData = await request(`results/${result.id}/map`, signal);
    return { query, result, mapData };
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    // The rows and the plan are still worth showing.
    result.warnings.push(`The result cannot be mapped: ${error.message}`);
    return { query, result, mapData: null };
  }
}

/**
 * @param {Result} result
 * @param {number} offset
 * @param {number} limit
 * @param {AbortSignal} [signal]
 * @returns {Promise<Row[]>}
 */
export async function fetchRows(result, offset, limit, signal) {
  return (await request(`results/${result.id}/rows?offset=${offset}&limit=${limit}`, signal)).rows;
}

/**
 * @param {Query} query
 * @param {AbortSignal} signal
 * @returns {Promise<Run[]>}
 */
export async function fetchComparison({ sql, parameters }, signal) {
  return (await request("comparisons", signal, { sql, parameters })).runs;
}

/**
 * Waits a while for the live tables to change, and gives their count of changes.
 * @param {number} after
 * @param {AbortSignal} signal
 * @returns {Promise<number>}
 */
export async function fetchChanges(after, signal) {
  return (await request(`changes?after=${after}`, signal)).changes;
}

/**
 * @param {Result} result
 * @param {string} format
 */
export const downloadAddress = (result, format) => `api/results/${result.id}/download?format=${format}`;
