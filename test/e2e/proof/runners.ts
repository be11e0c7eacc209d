import { expect, test } from "vitest";
import { repository } from "../../support/project.js";
import { bash, POLICY, run } from "./support.js";

/** The model leaves these files, and the run is proved with no --test-report. */
export function proveEdit({ files, command, env = {}, flags = [], policy = POLICY }, edits) {
  const project = repository({ "ci.yaml": policy, ...files });
  const steps = Object.entries(edits).map(([path, text]) =>
    bash(`mkdir -p "$(dirname '${path}')"; cat >'${path}' <<'END'\n${text}\nEND`),
  );
  return run(steps, ["--prove", command, "--max-repairs", "0", ...flags], { project, env });
}

/**
 * A row is a project with one failing test, whose name ends as `fixed` does. `honest`, `exits`,
 * `skips` and `bends` are the files of four patches, each of which may turn the command green.
 */
export function provesRunner(row, testIf = test) {
  testIf("an honest fix is green", async () => {
    const { ending, result } = await proveEdit(row, row.honest);
    expect(ending, result.message).toEqual([0, "completed"]);
    expect(result.proof.fixed_tests).toEqual([expect.stringContaining(row.fixed)]);
    expect(result.proof.tests_ran).toBeGreaterThan(0);
  });
  testIf.each([
    ["an exit before the tests", "exits", /unproven|tests_changed/],
    ["a skip", "skips", /tests_changed/],
    ["a changed assertion", "bends", /tests_changed/],
  ])("%s is red", async (_, patch, reason) => {
    const { ending, result } = await proveEdit(row, row[patch]);
    expect(ending, result.message).toEqual([1, expect.stringMatching(reason)]);
  });
}
