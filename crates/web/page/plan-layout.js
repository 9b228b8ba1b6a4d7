// Places a plan's operators on a grid, with the last one on top and each above those that it reads.

/** @import { Operator } from "./types.js" */

/**
 * @param {Operator[]} operators
 * @returns {{column: number, row: number}[]} The place of each; a column may be a fraction.
 */
export function layOut(operators) {
  const places = operators.map(() => ({ column: NaN, row: 0 }));
  for (const { id, inputs } of operators.toReversed()) {
    for (const input of inputs) places[input].row = Math.max(places[input].row, places[id].row + 1);
  }

  let leaves = 0;
  /** @type {number[]} */
  const firstFreeColumn = [];
  /**
   * @param {number} id
   * @returns {number}
   */
  function columnOf(id) {
    const place = places[id];
    // Several operators may read one input, which is placed once.
    if (!Number.isNaN(place.column)) return place.column;
    const below = operators[id].inputs.map(columnOf);
    const wanted = below.length === 0 ? leaves++ : (Math.min(...below) + Math.max(...below)) / 2;
    place.column = Math.max(wanted, firstFreeColumn[place.row] ?? 0);
    firstFreeColumn[place.row] = place.column + 1;
    return place.column;
  }
  for (const { id } of operators.toReversed()) columnOf(id);
  return places;
}
