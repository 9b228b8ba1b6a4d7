// The shapes of the server's JSON.

/**
 * @typedef {object} Column
 * @property {string} name
 * @property {string} type
 * @property {"geometry" | "number" | "time" | "boolean" | "text"} kind
 * @property {string | null} crs
 */

/**
 * @typedef {object} Table
 * @property {string} name
 * @property {string} location
 * @property {number | null} rows
 * @property {boolean} is_exact
 * @property {boolean} is_live
 * @property {Column[]} columns
 */

/**
 * @typedef {object} Workspace
 * @property {string} version
 * @property {string[]} platforms
 * @property {string | null} tile_url
 * @property {Table[]} tables
 * @property {string[]} functions
 * @property {{title: string, sql: string}[]} examples
 * @property {{features: number, rows: number, seconds: number}} limits
 */

/** @typedef {{sql: string, parameters: Record<string, string>, platform?: string}} Query */

/**
 * @typedef {object} Result
 * @property {string | number} id
 * @property {number} rows
 * @property {Column[]} columns
 * @property {number} elapsed_ms
 * @property {string[]} warnings
 * @property {boolean} is_live
 * @property {number} changes
 * @property {number | null} geometry The position of the mapped column.
 * @property {Plan} plan
 */

/** @typedef {(string | null)[]} Row */

/**
 * @typedef {object} MapData
 * @property {"FeatureCollection"} type
 * @property {GeoJSON.Feature[]} features
 * @property {[number, number, number, number] | null} bbox
 * @property {boolean} is_aggregated
 * @property {number} unmapped
 */

/** @typedef {{query: Query, result: Result, mapData: MapData | null}} Answer */

/**
 * @typedef {object} Plan
 * @property {number} planning_ms
 * @property {number} estimated_ms
 * @property {number} [actual_ms]
 * @property {Operator[]} operators Each after those that it reads.
 * @property {Transfer[]} transfers
 */

/**
 * @typedef {object} Operator
 * @property {number} id
 * @property {string} name
 * @property {string} detail
 * @property {string} platform
 * @property {string} [algorithm]
 * @property {number[]} inputs
 * @property {number} estimated_rows
 * @property {number} estimated_ms
 * @property {number} [actual_rows]
 * @property {number} [actual_ms]
 * @property {Record<string, number>} [counters]
 */

/**
 * @typedef {object} Transfer
 * @property {number} operator
 * @property {string} name
 * @property {string} from
 * @property {string} to
 * @property {number} estimated_bytes
 * @property {number} estimated_ms
 * @property {number} [actual_ms]
 * @property {Record<string, number>} [counters]
 * @property {string[]} [statements]
 */

/** @typedef {{platform: string, elapsed_ms: number | null, rows: number | null, error: string | null}} Run */

export {};
