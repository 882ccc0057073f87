import js from "@eslint/js";
import globals from "globals";

/** What would turn a name into markup. */
const markup = ["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe", "write", "html"];

export default [
  js.configs.recommended,
  {
    languageOptions: { globals: { ...globals.browser, d3: "readonly" } },
    rules: {
      eqeqeq: "error",
      "no-eval": "error",
      "no-var": "error",
      "prefer-const": "error",
      "no-restricted-properties": ["error", ...markup.map((property) => ({ property }))],
      // The modules are joined into one scope, without their imports.
      "no-restricted-syntax": [
        "error",
        "ImportNamespaceSpecifier",
        "ImportDefaultSpecifier",
        "ExportDefaultDeclaration",
      ],
    },
  },
];
