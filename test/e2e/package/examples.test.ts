import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { ROOT } from "../../support/agent.js";
import { agentInProcess } from "../../support/in-process.js";
import { testWith } from "../../support/needs.js";
import { repository } from "../../support/project.js";
import { actionlint, PLACEHOLDER } from "../../support/workflows.js";
import { NODE_PROJECT } from "../github/support.js";

const path = (...parts) => join(ROOT, "examples", ...parts);
const read = (...parts) => readFileSync(path(...parts), "utf8");
const NAMES = readdirSync(path()).filter((name) => existsSync(path(name, "workflow.yml")));
const [, RELEASE] = PLACEHOLDER.split("@");

describe.each(NAMES)("%s", (name) => {
  testWith("actionlint", "--version")("passes actionlint", () => {
    expect(actionlint(read(name, "workflow.yml"))).toEqual({ status: 0, problems: "" });
  });

  test("takes no run's files by a name that a re-run would give twice", () => {
    const steps = Object.values(parse(read(name, "workflow.yml")).jobs).flatMap((job) => job.steps);
    const inputsOf = (action) =>
      steps.flatMap((step) => (step.uses?.includes(action) ? step.with : []));
    // A request is the same in each attempt.
    const byName = inputsOf("download-artifact").filter(
      (inputs) => !inputs["artifact-ids"] && inputs.name !== "request",
    );
    for (const upload of byName.length > 0 ? inputsOf("upload-artifact") : [])
      expect(upload.name).toContain("github.run_attempt");
  });

  test("gives the agent no write token, and puts no expression into a script", () => {
    const { permissions, jobs } = parse(read(name, "workflow.yml"));
    const withModel = Object.values(jobs).filter(({ steps }) =>
      steps.some(({ uses }) => uses?.replace("/prove@", "@") === PLACEHOLDER),
    );
    expect(withModel).not.toEqual([]);
    for (const job of withModel) {
      expect(new Set(Object.values(job.permissions ?? permissions))).toEqual(new Set(["read"]));
    }
    const steps = Object.values(jobs).flatMap((job) => job.steps);
    expect(steps.filter(({ run }) => run?.includes("${{"))).toEqual([]);
  });
});

test.each([...NAMES, "gitlab"])("%s has a policy that passes its tests", async (name) => {
  const vars = name === "monorepo" ? ["--var", "PACKAGE=api"] : [];
  const check = await agentInProcess(["policy", "check", "--policy", "ci.yaml", ...vars], {
    cwd: path(name),
  });
  expect(check.code, check.stdout + check.stderr).toBe(0);
});

test.each([
  ["bot", 65, ["npm ci"]],
  ["review", 45, ["npm ci"]],
])(
  "%s has at most %i lines, and no shell of its own, also from init",
  async (name, most, scripts) => {
    const project = repository(NODE_PROJECT);
    await agentInProcess(["init", "--job", name], { cwd: project.dir });
    for (const text of [
      read(name, "workflow.yml"),
      project.read(`.github/workflows/agent-${name}.yml`),
    ]) {
      const steps = Object.values(parse(text).jobs).flatMap((job) => job.steps);
      expect(text.trimEnd().split("\n").length).toBeLessThanOrEqual(most);
      expect(steps.flatMap(({ run }) => run ?? [])).toEqual(scripts);
    }
  },
);

test("the examples and their manual pin to this release", () => {
  const files = [
    ...NAMES.map((name) => `${name}/workflow.yml`),
    "gitlab/.gitlab-ci.yml",
    "../docs/github-actions.md",
  ];
  const refs = files.flatMap((file) =>
    read(file).match(/(?<=OWNER\/checkrein(?:\/\w+)?@|\/download\/)[\w.]+/g),
  );
  expect(new Set(refs)).toEqual(new Set([RELEASE]));
});
