// Lints all JavaScript and TypeScript: `npm ci && npm run lint`.
import js from "@eslint/js";
import globals from "globals";
import typescript from "typescript-eslint";

export default [
  { ignores: ["target", "**/dist"] },
  ...typescript.configs.recommendedTypeChecked.map((config) => ({
    ...config,
    files: ["clients/js/src/*.ts", "examples/island/**/*.ts"],
    languageOptions: { ...config.languageOptions, parserOptions: { projectService: true } },
  })),
  {
    files: ["clients/**/*.{js,mjs}", "examples/island/*.mjs", "tests/**/*.mjs"],
    languageOptions: { globals: globals.node },
    rules: js.configs.recommended.rules,
  },
  {
    files: ["crates/host/src/http/console/*.js"],
    languageOptions: { globals: globals.browser },
    rules: {
      ...js.configs.recommended.rules,
      eqeqeq: "error",
      "no-var": "error",
      "prefer-const": "error",
    },
  },
  {
    files: ["crates/host/src/http/console/*.js", "examples/island/page/**/*.ts"],
    rules: {
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
          property,
          message: "Names and chat must stay text; build nodes with dom.js or dom.ts.",
        })),
      ],
    },
  },
];
