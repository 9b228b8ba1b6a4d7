// Paths count from the folder above, where the lint script runs ESLint.
import js from "@eslint/js";
import globals from "globals";

const MARKUP_SINKS = ["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTML"];

export default [
  { ignores: ["page/vendor/"] },
  js.configs.recommended,
  { rules: { eqeqeq: "error", "no-shadow": "error", "no-var": "error", "prefer-const": "error" } },
  {
    files: ["page/**/*.js"],
    languageOptions: { globals: { ...globals.browser, maplibregl: "readonly" } },
    rules: {
      "no-restricted-properties": [
        "error",
        ...MARKUP_SINKS.map((property) => ({ property, message: "Values from data are only ever text." })),
      ],
    },
  },
  { files: ["tooling/**/*.js"], languageOptions: { globals: globals.node } },
  // Tests hand functions to the browser.
  { files: ["tooling/tests/**/*.js"], languageOptions: { globals: globals.browser } },
];
