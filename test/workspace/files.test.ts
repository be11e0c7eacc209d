import { describe, expect, test } from "vitest";
import { diskFiles, trustedFiles } from "../../src/workspace/files.js";
import { gitCredentials } from "../../src/workspace/git/credentials.js";
import { findRepository } from "../../src/workspace/git/repository.js";
import { folder, repository } from "../support/project.js";
import { sh } from "./support.js";

const text = async (files, path, limit = 1000) => (await files.read(path, limit))?.toString();
const atRef = async (project, ref = "main") =>
  trustedFiles(await findRepository(project.dir), ref, () => {});

test("files from the disk", async () => {
  const project = folder({ "d/b": "12345", "d/a": "" });
  sh(project, "mkfifo pipe");
  expect(await text(diskFiles, project.path("d/b"), 5)).toBe("12345");
  expect(await text(diskFiles, project.path("d/b/under"))).toBeUndefined();
  expect(await diskFiles.list(project.path("d"))).toEqual(["a", "b"]);
  expect(await diskFiles.list(project.path("none"))).toEqual([]);
  await expect(text(diskFiles, project.path("d/b"), 4)).rejects.toThrow("larger than 4 bytes");
  await expect(text(diskFiles, project.path("pipe"))).rejects.toThrow("not a regular file");
});

describe("files at a trusted ref", () => {
  test("nothing in the checkout counts: edits, new files, deletions or links", async () => {
    const project = repository({
      "ci.yaml": "base",
      "d/gone": "kept",
      "d/你 好": "x",
      "e/f": "base",
    });
    const outside = folder({ f: "outside" });
    sh(project, `git checkout -qb pr; ln -sf ${outside.path("f")} ci.yaml; rm -r d/gone e`);
    sh(project, `ln -s ${outside.dir} e; echo new > d/new; git add -A; git commit -qm pr`);
    sh(outside, `ln -s ${project.dir} alias`);
    const files = await atRef(project);
    expect(await text(files, project.path("ci.yaml"))).toBe("base");
    expect(await text(files, outside.path("alias/ci.yaml"))).toBe("base");
    expect(await text(files, project.path("e/f"))).toBe("base");
    expect(await text(files, project.path("d/gone"))).toBe("kept");
    expect(await text(files, project.path("d/new"))).toBeUndefined();
    expect(await files.list(project.path("d"))).toEqual(["gone", "你 好"]);
    expect(await text(files, outside.path("f"))).toBe("outside");
  });

  test("links are followed as the ref has them", async () => {
    const project = repository({ "docs/rules.md": "base" });
    sh(project, "ln -s docs/rules.md AGENTS.md; ln -s docs d; ln -s ../x out; ln -s loop loop");
    sh(project, "git add -A; git commit -qm links; echo edited > docs/rules.md");
    const files = await atRef(project);
    expect(await text(files, project.path("AGENTS.md"))).toBe("base");
    expect(await files.list(project.path("d"))).toEqual(["rules.md"]);
    for (const name of ["out", "loop"]) {
      await expect(text(files, project.path(name))).rejects.toThrow("leads to no file of main");
    }
  });

  test("a file over the limit is refused", async () => {
    const project = repository({ big: "x".repeat(100_000) });
    const files = await atRef(project);
    for (const limit of [10, 99_999]) {
      await expect(text(files, project.path("big"), limit)).rejects.toThrow("larger than");
    }
  });

  test("a ref that is not fetched, is ambiguous or has no repository is a usage error", async () => {
    const project = repository();
    await expect(atRef(project, "origin/main")).rejects.toMatchObject({
      reason: "usage",
      message: expect.stringContaining("git fetch --depth=1 origin main:refs/remotes/origin/main"),
    });
    await expect(atRef(project, "--all")).rejects.toThrow("is not a commit");
    sh(project, "git update-ref refs/remotes/origin/main HEAD; git branch origin/main");
    await expect(atRef(project, "origin/main")).rejects.toThrow("more than one ref");
    await expect(atRef(folder())).rejects.toThrow("needs a git repository");
  });

  test("a file that a partial clone lacks is an error, not a missing file", async () => {
    const [origin, project] = [repository({ "ci.yaml": "base" }), folder()];
    origin.git("config", "uploadpack.allowFilter", "true");
    sh(project, `git clone -q --no-checkout --filter=blob:none file://${origin.dir} .`);
    const files = await atRef(project, "origin/main");
    const { message } = await text(files, project.path("ci.yaml")).catch((error) => error);
    sh(project, message.split("Run: ")[1]);
    expect(await text(files, project.path("ci.yaml"))).toBe("base");
  });

  test("a submodule's files count as the outer ref pins them, and not if it has none", async () => {
    const [project, inner] = [repository({ "ci.yaml": "base" }), repository({ a: "pinned" })];
    const add = `git -c protocol.file.allow=always submodule -q add ${inner.dir} libs/pkg`;
    sh(project, `git checkout -qb pr; ${add}; git commit -qm add; echo pr > ci.yaml`);
    const pkg = { dir: project.path("libs/pkg") };
    await expect(atRef(pkg)).rejects.toThrow("the submodule libs/pkg, which is none in main");
    sh(project, "git branch -f main; cd libs/pkg; echo pr > a; git commit -qam pr");
    const files = await atRef(pkg);
    expect(await text(files, project.path("libs/pkg/a"))).toBe("pinned");
    expect(await text(files, project.path("ci.yaml"))).toBe("base");
  });

  test("a clone that only lies in another has its own refs", async () => {
    const inner = repository({ a: "own" }, repository().dir);
    expect(await text(await atRef(inner), inner.path("a"))).toBe("own");
  });
});

test("credentials are found in git's config and in what it includes", async () => {
  const project = repository();
  const basic = btoa("x-access-token:ghs_fake0000000000");
  const included = folder({
    config: `[http "https://git.example.com/"]\nextraheader = AUTHORIZATION: basic ${basic}\n`,
  });
  project.git("config", `includeIf.gitdir:${project.path(".git")}.path`, included.path("config"));
  project.git("config", "remote.origin.url", "https://ci:p%40ss-word-1@git.example.com/a.git");
  project.git("config", "url.https://fake_token_as_user_0000@git.example.com/.insteadOf", "x:");
  project.git("config", "remote.other.url", "ssh://git@git.example.com/a.git");
  project.git("config", "http.extraheader", "X-Trace: not-a-secret-1");
  expect((await gitCredentials(await findRepository(project.dir))).sort()).toEqual(
    [basic, "ghs_fake0000000000", "p%40ss-word-1", "p@ss-word-1", "fake_token_as_user_0000"].sort(),
  );
});
