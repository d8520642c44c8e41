import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import globals from "globals";
import ts from "typescript-eslint";

export default defineConfig(
  { ignores: [".cache", "dist", "target", "bindings-node/lib"] },
  js.configs.recommended,
  {
    languageOptions: { globals: globals.nodeBuiltin },
    rules: { eqeqeq: "error", "max-len": ["error", 120], "no-var": "error", "prefer-const": "error" },
  },
  { files: ["runtime/**/*.js", "examples/web-chat/*.js"], languageOptions: { globals: globals.browser } },
  { files: ["**/*.{ts,cts,mts}"], extends: [ts.configs.recommended] },
  {
    files: ["bindings-node/src/**/*.ts"],
    extends: [ts.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: import.meta.dirname } },
  },
);
