/** The test runners of JavaScript and TypeScript. */
import { attachBun } from "./bun.js";
import { attachProbe } from "./probes.js";
import type { TestRunner } from "./runner.js";

const SCRIPT = "{js,cjs,mjs,jsx,ts,cts,mts,tsx}";

export const nodeTest: TestRunner = {
  name: "node:test",
  programs: /^(node|tsx) (.* )?--test( |$)/,
  testFiles: [`test/**/*.${SCRIPT}`, `{test,test-*,*.test,*-test,*_test}.${SCRIPT}`],
  configFiles: ["node.config.json"],
  attach: (site) => attachProbe(site, "node:test"),
};

export const vitest: TestRunner = {
  name: "Vitest",
  programs: /^vitest( |$)/,
  testFiles: [`*.{test,spec,test-d,spec-d}.${SCRIPT}`],
  configFiles: ["vitest.{config,setup,workspace,projects}.*"],
  attach: (site) => attachProbe(site, "Vitest"),
};

export const jest: TestRunner = {
  name: "Jest",
  programs: /^(jest|(react-scripts|craco) test)( |$)/,
  testFiles: [`__tests__/**/*.${SCRIPT}`, `{test,spec,*.test,*.spec}.${SCRIPT}`],
  configFiles: ["jest.{config,setup}.*", "setupTests.*"],
  attach: (site) => attachProbe(site, "Jest"),
};

export const mocha: TestRunner = {
  name: "Mocha",
  programs: /^(_|ts-)?mocha( |$)/,
  testFiles: ["test/*.{js,cjs,mjs}"],
  configFiles: [".mocharc*", "mocha.opts"],
  attach: (site) => attachProbe(site, "Mocha"),
};

export const bun: TestRunner = {
  name: "Bun",
  programs: /^bun test( |$)/,
  testFiles: [`*{.test,_test,.spec,_spec}.${SCRIPT}`],
  configFiles: [],
  attach: attachBun,
};
