/** Go and Cargo write no report, so a shim reads what they print. */
import type { TestRunner } from "../runner.js";
import { attachShim } from "./attach.js";

export const go: TestRunner = {
  name: "Go",
  programs: /^(go (-C \S+ )?test|gotestsum)( |$)/,
  testFiles: ["*_test.go", "testdata/**"],
  configFiles: [],
  attach: (site) => attachShim(site, "Go", "go", '*" test "*', /_test\.go$/),
};

export const cargo: TestRunner = {
  name: "Cargo",
  programs: /^cargo (\+\S+ )?(t|test|nextest r|nextest run)( |$)/,
  testFiles: ["tests/**/*.rs"],
  configFiles: [".config/nextest.toml"],
  attach: (site) => attachShim(site, "Cargo", "cargo", '*"test "* | *" t "*', /\.rs$/),
};
