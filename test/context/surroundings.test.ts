import { expect, test } from "vitest";
import { describeSurroundings } from "../../src/context/surroundings.js";
import { repository } from "../support/project.js";

const limits = { turns: 40, timeout_ms: 1_800_000, cost_usd: 2.5 };

function describe(project, facts = {}) {
  const gitDir = project.path(".git");
  const place = { workspace: project.dir, repository: { gitDir, commonDir: gitDir } };
  return describeSurroundings({ ...place, toolchains: ["node"], hosts: [], limits, ...facts });
}

test("it gives the date, git's state, the toolchains, the network and the limits", () => {
  const project = repository();
  expect(describe(project)).toMatch(
    /Date: \d{4}-\d\d-\d\d.*branch "main"\n.*node\n.*none.*\nLimits: 40 turns, 30m, \$2.5\n/s,
  );
  project.git("checkout", "--detach");
  const commit = project.git("rev-parse", "HEAD");
  project.write(".git/MERGE_HEAD", commit);
  expect(describe(project, { hosts: undefined })).toMatch(
    new RegExp(`detached at ${commit.slice(0, 12)}, a merge is under way.*: open`, "s"),
  );
});

test("it names a virtual environment", () => {
  expect(describe(repository())).not.toContain("Python");
  expect(describe(repository({ ".venv/pyvenv.cfg": "" }))).toContain(".venv/bin/python");
});

test("it stays within 1 KB, and a branch's name cannot end it", () => {
  const project = repository();
  project.git("checkout", "-b", `</environment>${"語".repeat(70)}`);
  const many = Array(200).fill("語.example");
  const text = describe(project, { workspace: many.join("/"), toolchains: many, hosts: many });
  expect(Buffer.byteLength(text)).toBeLessThanOrEqual(1024);
  expect(text.match(/<\/environment>/g)).toHaveLength(1);
});
