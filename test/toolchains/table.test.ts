import { expect, test } from "vitest";
import { childEnvironment } from "../../src/process/environment.js";
import { namesSecret } from "../../src/secrets/names.js";
import { toolchainsAtHand } from "../../src/toolchains/at-hand.js";
import { installNeeds } from "../../src/toolchains/for-policy.js";
import { TOOLCHAIN_VARIABLES } from "../../src/toolchains/table.js";
import { folder } from "../support/project.js";

test("no variable that every command gets is named like a secret", () => {
  expect(TOOLCHAIN_VARIABLES.filter((name) => namesSecret(name, "value"))).toEqual([]);
});

test("commands get the job's own terminal type, or none", () => {
  expect(childEnvironment({ TERM: "xterm" }, []).TERM).toBe("xterm");
  expect(childEnvironment({}, []).TERM).toBeUndefined();
});

test("the toolchains at hand are those on PATH", () => {
  const bin = folder({ go: "", pnpm: "", other: "" });
  expect(toolchainsAtHand({ PATH: `/nonexistent::${bin.dir}` })).toEqual(["pnpm", "go"]);
});

test.each([
  ["npm ci", "registry.npmjs.org", []],
  ["npm i left-pad", "registry.npmjs.org", ["package.json", "package-lock.json"]],
  ["yarn add left-pad", "registry.yarnpkg.com", ["package.json", "yarn.lock"]],
  ["uv add six", "pypi.org", ["pyproject.toml", "uv.lock"]],
  ["go mod tidy", "proxy.golang.org", ["go.mod", "go.sum"]],
  ["npm test", undefined, undefined],
])("what `%s` needs", (command, host, writes) => {
  const needs = installNeeds(command.split(" "));
  expect([needs?.hosts[0], needs?.writes]).toEqual([host, writes]);
});
