import { existsSync, readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { folder, repository } from "../../support/project.js";
import { changesOf, sh, track } from "../support.js";

const SECRET = "fake-token-0123456789";

test.each([
  ["plain", `echo ${SECRET} >> leak`],
  ["in base64", `printf 'x%.0s' {1..50} | cat - <(echo ${SECRET}) | base64 >> leak`],
  ["in a binary file", `printf '\\0${SECRET}' > leak`],
  ["in UTF-16", `echo ${SECRET} | iconv -t UTF-16 > leak`],
  ["as a link's target", `ln -sf ${SECRET} leak`],
])("a change that adds a secret %s is withheld", async (_, script) => {
  const project = repository({ leak: "1\n", z: "1\n" });
  const run = await track(project, { secrets: [SECRET] });
  sh(project, `${script}; echo 2 > z`);
  const { changed, violations, patch } = await run.finish();
  expect({ changed, violations }).toEqual({ changed: ["leak", "z"], violations: ["leak"] });
  expect(patch.match(/^diff .*/gm)).toEqual(["diff --git a/z b/z"]);
  expect(run.warnings).toEqual([
    { code: "secret_in_patch", message: expect.stringContaining("leak") },
  ]);
});

test("a patch that takes a secret out of a file is written, with a warning", async () => {
  const project = repository({ config: `token=${SECRET}\n` });
  const run = await track(project, { secrets: [SECRET] });
  project.write("config", "token=$TOKEN\n");
  const { violations, patch } = await run.finish();
  expect(violations).toEqual([]);
  expect(patch).toContain(`-token=${SECRET}\n+token=$TOKEN\n`);
  expect(run.warnings.map(({ code }) => code)).toEqual(["secret_in_patch"]);
});

test("with no changes, an earlier patch is emptied", async () => {
  const [project, out] = [repository({ a: "1" }), folder({ "run.patch": "stale" })];
  await (await track(project, { patchFile: out.path("run.patch") })).finish();
  expect(out.read("run.patch")).toBe("");
});

test("a link made in the run does not redirect the patch", async () => {
  const [project, outside] = [repository({ a: "1\n" }), folder({ file: "mine" })];
  const [direct, inFolder] = [project.path("run.patch"), project.path("out/run.patch")];
  const { tracker } = await track(project, { patchFile: direct });
  const other = await track(project, { patchFile: inFolder });
  sh(project, `echo 2 > a; ln -s ${outside.path("file")} run.patch; ln -s ${outside.dir} out`);
  await tracker.finish(direct);
  expect(project.read("run.patch")).toContain("-1\n+2\n");
  expect(outside.read("file")).toBe("mine");
  await expect(other.tracker.finish(inFolder)).rejects.toThrow("became a link");
  expect(existsSync(outside.path("run.patch"))).toBe(false);
});

test("a name that git will not store fails the patch and is not dropped", async () => {
  const project = repository();
  const run = await track(project);
  project.write(".GIT/x", "1");
  await expect(run.finish()).rejects.toThrow("git refuses a name");
});

test("a line that is edited may keep the secret that it had", async () => {
  const project = repository({ config: `token=${SECRET} port=1\n` });
  const run = await track(project, { secrets: [SECRET] });
  project.write("config", `token=${SECRET} port=2\n`);
  expect((await run.finish()).violations).toEqual([]);
});

const LARGE = "head -c 17000000 /dev/zero";

test("files too large for git's diff are added, changed and deleted all the same", async () => {
  const project = repository({ small: "1\n" });
  sh(
    project,
    `${LARGE} | tee changed deleted > shrunk; git add .; git commit -qm Large; cp changed dirty`,
  );
  const script = `(${LARGE}; head -c 300001 /dev/urandom) > 'né "w"'; chmod +x changed
    echo x | tee -a changed dirty small > shrunk; rm deleted`;
  expect((await changesOf(project, script)).changed).toHaveLength(6);
});

test("a secret is found anywhere in a large file, and among many binary ones", async () => {
  const project = repository();
  const run = await track(project, { secrets: [SECRET] });
  sh(
    project,
    `(head -c ${2 ** 24 - 5} /dev/zero; echo ${SECRET}) > large; for n in {1..50}; do printf "\\0\\n$n" > $n; done; echo ${SECRET} >> 33`,
  );
  expect(await run.finish()).toMatchObject({
    withheld: ["33", "large"],
    secretSources: ["A_TOKEN"],
  });
});

test("a file that no patch can hold is named, and the other changes are written", async () => {
  const project = repository({ a: "1\n" });
  const run = await track(project);
  sh(project, "truncate -s 2G huge; echo 2 > a");
  await expect(run.finish()).rejects.toThrow(
    "has all changes but huge (it would take the patch past 1000 MiB)",
  );
  expect(readFileSync(run.patchFile, "utf8").match(/^diff .*/gm)).toEqual(["diff --git a/a b/a"]);
  expect(run.tracker.known().changed).toEqual(["a", "huge"]);
});

test("a patch that is stopped leaves no file, and the changes stay known", async () => {
  const [project, out] = [repository({ a: "1\n" }), folder({ "run.patch": "stale" })];
  const { tracker, patchFile } = await track(project, { patchFile: out.path("run.patch") });
  project.write("a", "2\n");
  await expect(tracker.finish(patchFile, AbortSignal.abort())).rejects.toThrow("stopped first");
  expect([readdirSync(out.dir), tracker.known()]).toEqual([[], { changed: ["a"], violations: [] }]);
});

test("a patch that would show a secret which no commit holds is withheld", async () => {
  const project = repository({ dirty: "1\n", staged: "1\n", known: `${SECRET}\n` });
  sh(project, `echo ${SECRET} | tee -a dirty staged known > untracked; git add staged`);
  const run = await track(project, { secrets: [SECRET] });
  sh(project, "echo 2 | tee -a dirty staged known untracked");
  expect((await run.finish()).withheld).toEqual(["dirty", "staged", "untracked"]);
});
