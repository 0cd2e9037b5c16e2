import js from "@eslint/js";
import globals from "globals";

const markup = ["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
    property,
    message: "Names come from the profiled program, and must stay text.",
}));

export default [
    js.configs.recommended,
    {
        languageOptions: { ecmaVersion: 2022, globals: globals.browser },
        rules: {
            eqeqeq: "error",
            "no-eval": "error",
            "no-restricted-properties": ["error", ...markup],
            "no-shadow": "error",
            "no-var": "error",
            "prefer-const": "error",
        },
    },
    { files: ["tests/**"], languageOptions: { globals: globals.node } },
];
