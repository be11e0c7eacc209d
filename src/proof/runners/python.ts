/** The test runners of Python. */
import { attachProbe } from "./probes.js";
import type { TestRunner } from "./runner.js";

export const pytest: TestRunner = {
  name: "pytest",
  programs: /^((python[\d.]*|coverage run) (.* )?-m )?py\.?test( |$)/,
  testFiles: ["test_*.py", "*_test.py"],
  configFiles: ["conftest.py", "{.,}pytest.{ini,toml}", "tox.{ini,toml}"],
  attach: (site) => attachProbe(site, "pytest"),
};

/** Django's runner is built on it. */
export const unittest: TestRunner = {
  name: "unittest",
  programs: /(^| )(-m unittest|(\S*manage\.py|django-admin|-m django) test)( |$)/,
  testFiles: ["test*.py"],
  configFiles: [],
  attach: (site) => attachProbe(site, "unittest"),
};
