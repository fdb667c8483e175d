import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  { files: ["host/**"], languageOptions: { globals: globals.browser } },
  { ignores: ["host/**"], languageOptions: { globals: globals.node } },
];
