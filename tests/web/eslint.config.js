import js from "@eslint/js";

export default [
  js.configs.recommended,
  {
    files: ["src/formats/page/*.js"],
    languageOptions: { sourceType: "script" },
    rules: {
      // The page's scripts are joined into one. tsc checks the names that they share.
      "no-undef": "off",
      "no-unused-vars": ["error", { vars: "local" }],
      eqeqeq: "error",
      "prefer-const": "error",
      // Names from a profile must never be read as markup.
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property })),
      ],
    },
  },
];
