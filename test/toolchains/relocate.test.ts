import { execFileSync } from "node:child_process";
import { cpSync, readlinkSync, symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { relocate } from "../../src/toolchains/relocate.js";
import { testWith } from "../support/needs.js";
import { folder } from "../support/project.js";

const SITE = "lib/python3.11/site-packages";

function copyOf(project) {
  const copy = folder();
  cpSync(project.dir, copy.dir, { recursive: true, verbatimSymlinks: true });
  return { copy, move: (env) => relocate(env, project.dir, { at: project.dir, from: copy.dir }) };
}

testWith(
  "python3",
  "-m",
  "venv",
  "-h",
)("a script of the copy's venv runs the copy's sources", () => {
  const project = folder({ "src/calc.py": "print('workspace')" });
  execFileSync("python3", ["-m", "venv", "--without-pip", project.path(".venv")]);
  const ask = ["-c", "import site; print(site.getsitepackages()[0], end='')"];
  const site = String(execFileSync(project.path(".venv/bin/python"), ask));
  project.write(`${site.slice(project.dir.length + 1)}/calc.pth`, project.path("src"));
  project.write(".venv/bin/calc", `#!${project.path(".venv/bin/python")}\nimport calc`);
  const { copy, move } = copyOf(project);
  copy.write("src/calc.py", "print('copy')");
  move({});
  const script = "chmod +x .venv/bin/calc && .venv/bin/calc";
  expect(String(execFileSync("sh", ["-c", script], { cwd: copy.dir }))).toBe("copy\n");
});

test("editable installs outside the checkout are overridden, and no link leads a change there", () => {
  const project = folder({ ".venv/pyvenv.cfg": "" });
  const python = folder({
    [`${SITE}/a.pth`]: `${project.path("src")}\n/elsewhere\n`,
    [`${SITE}/__editable___b_finder.py`]: `MAPPING: dict[str, str] = {'b': '${project.path("lib/b")}'}`,
  });
  symlinkSync(python.path("lib"), project.path(".venv/lib"));
  const { copy, move } = copyOf(project);
  const { PYTHONPATH } = move({ PATH: python.path("bin"), PYTHONPATH: "own" });
  expect(PYTHONPATH.split(":").sort()).toEqual([copy.path("lib"), copy.path("src"), "own"]);
  expect(python.read(`${SITE}/a.pth`)).toContain(project.dir);
});

test("a path in a variable moves, and one that only resembles it stays", () => {
  const project = folder();
  const { copy, move } = copyOf(project);
  const OTHER = `${project.dir}-cache:/mnt${project.dir}`;
  expect(move({ MAVEN_OPTS: `-Dmaven.repo.local=${project.path(".m2")}`, OTHER })).toEqual({
    MAVEN_OPTS: `-Dmaven.repo.local=${copy.path(".m2")}`,
    OTHER,
  });
});

test("a link that leads back to the checkout leads to the copy, and others stay", () => {
  const [project, outside] = [folder({ "src/a": "workspace", "node_modules/x": "" }), folder()];
  symlinkSync(project.dir, outside.path("global"));
  const links = {
    absolute: project.path("src"),
    linked: outside.path("global/src"),
    relative: "../src",
    other: outside.dir,
  };
  const at = (name) => `node_modules/${name}`;
  for (const [name, text] of Object.entries(links)) symlinkSync(text, project.path(at(name)));
  const { copy, move } = copyOf(project);
  move({});
  expect(Object.keys(links).map((name) => readlinkSync(copy.path(at(name))))).toEqual([
    copy.path("src"),
    copy.path("src"),
    "../src",
    outside.dir,
  ]);
});
