import { expect, test } from "vitest";
import { sandboxHint } from "../../src/toolchains/hint.js";
import { folder } from "../support/project.js";

const failure = (more = {}) => ({
  command: "npm test",
  output: "",
  workspace: folder({ "api/.env.test": "A=1", "key.pem": "", "other.pem": "", "a.js": "" }).dir,
  env: {},
  envNames: [],
  isHidden: (path) => /\.env|\.pem/.test(path),
  ...more,
});

test("it names the likely files and variables, and no value", () => {
  const env = {
    ...{ DATABASE_URL: "value", FLAVOUR: "value", UNRELATED: "value", PASSED_URL: "value" },
    ...{ GITHUB_API_URL: "value", ANTHROPIC_BASE_URL: "value" },
  };
  const output = "FLAVOUR is not set\nbad key in ./key.pem";
  const hint = sandboxHint(failure({ env, output, envNames: ["PASSED_URL"] }));
  expect(hint).toContain("blank: key.pem, api/.env.test.");
  expect(hint).toContain("pass on FLAVOUR, DATABASE_URL.");
  expect(hint).not.toContain("value");
});

test("with no suspect it only points to doctor, with the command as one word", () => {
  expect(sandboxHint(failure({ isHidden: () => false }))).toMatch(
    /^If the command .* --compare 'npm test'/,
  );
});

test.each([
  ["export DB_URL=x; npm test", "", false],
  ["npm test", "> DB_URL=x jest", false],
  ["npm test", "DB_URL=undefined", true],
  ['DB_URL="$DB_URL/test" npm test', "", true],
  ["MY_DB_URL=x npm test", "", true],
])("a variable that the command sets itself is no suspect: %s, %s", (command, output, isNamed) => {
  const hint = sandboxHint(failure({ command, output, env: { DB_URL: "value" } }));
  expect(hint.includes("pass on DB_URL")).toBe(isNamed);
});
