import js from "@eslint/js";

// tsc knows the browser's globals, and finds undefined names.
const rules = { "no-undef": "off", "no-shadow": "error", eqeqeq: "error", "prefer-const": "error" };
export default [js.configs.recommended, { rules }];
