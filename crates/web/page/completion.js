// What the editor offers to complete.

import { DIALECT } from "./dialect.js";
import { quotedName } from "./format.js";
import { autocompletion, keywordCompletionSource, schemaCompletionSource } from "./vendor/codemirror.js";

/** @import { Workspace } from "./types.js" */

const COMMON_FUNCTIONS = ["avg", "coalesce", "count", "date_trunc", "max", "min", "round", "sum"];

/**
 * @param {string} label
 * @param {string} detail
 * @param {number} boost
 */
const nameOption = (label, detail, boost) => ({
  label,
  detail,
  boost,
  apply: /^[a-z_][a-z0-9_]*$/.test(label) ? label : quotedName(label),
});

/** @param {Workspace} workspace */
export function sqlCompletion({ tables, functions }) {
  const columnsOf = (/** @type {Workspace["tables"][0]} */ table) =>
    table.columns.map(({ name, type }) => nameOption(name, type, 2));
  const columns = new Map(tables.flatMap(columnsOf).map((option) => [option.label, option]));
  const options = [
    ...columns.values(),
    ...[...functions, ...COMMON_FUNCTIONS].map((label) => ({ label, detail: "function", boost: 1 })),
    ...["$area", "$from", "$to"].map((label) => ({ label, detail: "parameter" })),
  ];
  const schema = Object.fromEntries(tables.map((table) => [table.name, columnsOf(table)]));
  return autocompletion({
    icons: false,
    override: [
      schemaCompletionSource({ dialect: DIALECT, schema }),
      keywordCompletionSource(DIALECT, true),
      (context) => {
        const word = context.matchBefore(/[\w$.]*/);
        // After a dot, only that table's columns apply.
        if (!word || word.text.includes(".") || (word.text === "" && !context.explicit)) return null;
        if (context.tokenBefore(["String", "LineComment", "BlockComment", "QuotedIdentifier"])) return null;
        return { from: word.from, options, validFor: /^[\w$]*$/ };
      },
    ],
  });
}
