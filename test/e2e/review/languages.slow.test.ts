/** Findings are judged alike on each real runner, in the sandbox. */
import { expect } from "vitest";
import { crate, env, goTests, testWithProgram } from "../../proof/runners/native.js";
import { shell } from "../../proof/runners/support.js";
import { repository } from "../../support/project.js";
import { report } from "../proof/support.js";
import { bug, pullRequest, review } from "./support.js";

const python = (command, test) => ({
  preset: "python",
  needs: command.split(" ")[0],
  path: "calc.py",
  base: "def add(a, b):\n    return a + b\n",
  added: "\ndef first(items):\n    return items[0]\n",
  repro: (name, body) => ({
    files: [{ path: `test_${name}.py`, content: `import calc, unittest\n\n${test}${body}\n` }],
    command: `${command} test_${name}.py`,
  }),
  bodies: {
    regression: 'assert calc.add(2, 1) == 3, "no sum"',
    crash: "calc.first([])",
    fresh: "assert calc.first([1, 2]) == 2",
    passes: "assert calc.add(2, 0) == 2",
    anywhere: "assert calc.add(2, 0) == 7",
    constant: "calc.first([1]); assert False",
    own: "calc.add(2, 1) == 3 or None.x",
    unloadable: "assert (",
  },
});

/** The change turns `a + b` into `a - b`, and adds `first`. */
const LANGUAGES = {
  pytest: python("pytest", "def test_it():\n    "),
  unittest: python(
    "python3 -m unittest",
    "class It(unittest.TestCase):\n    def test_it(self):\n        ",
  ),
  Go: {
    preset: "go",
    needs: "go",
    files: { "go.mod": "module example.com/calc\n\ngo 1.20\n" },
    path: "calc.go",
    base: "package calc\n\nfunc Add(a, b int) int { return a + b }\n",
    added: "\nfunc First(items []int) int { return items[0] }\n",
    repro: (name, body) => ({
      files: [
        {
          path: `${name}_test.go`,
          content: goTests("calc", [], `func TestIt(t *testing.T) {\n${body}\n}`),
        },
      ],
      command: "go test -run TestIt .",
    }),
    bodies: {
      regression: 'if Add(2, 1) != 3 { t.Fatal("no sum") }',
      crash: "First(nil)",
      fresh: 'if got := First([]int{1, 2}); got != 2 {\nt.Errorf("got %d", got)\n}',
      passes: "if Add(2, 0) != 2 { t.Fail() }",
      anywhere: "if Add(2, 0) != 7 { t.Fail() }",
      constant: 'First([]int{1})\nt.Fatal("wrong")',
      own: "_ = []int{0}[3-Add(2, 1)]",
      unloadable: "if (",
    },
  },
  Rust: {
    preset: "rust",
    needs: "cargo",
    files: { "Cargo.toml": crate("calc") },
    path: "src/lib.rs",
    base: "pub fn add(a: i32, b: i32) -> i32 { a + b }\n",
    added: "\npub fn first(items: &[i32]) -> i32 { items[0] }\n",
    repro: (name, body) => ({
      files: [{ path: `tests/${name}.rs`, content: `#[test]\nfn it() {\n    ${body};\n}\n` }],
      command: `cargo test --test ${name}`,
    }),
    bodies: {
      regression: 'assert!(calc::add(2, 1) == 3, "no sum")',
      crash: "calc::first(&[])",
      fresh: "assert_eq!(calc::first(&[1, 2]), 2)",
      passes: "assert_eq!(calc::add(2, 0), 2)",
      anywhere: "assert_eq!(calc::add(2, 0), 7)",
      constant: "calc::first(&[1]); assert!(false)",
      own: "vec![0][3 - calc::add(2, 1) as usize]",
      unloadable: "let",
    },
  },
};

for (const [name, language] of Object.entries(LANGUAGES)) {
  const { preset, needs, files, path, base, added, repro, bodies } = language;
  testWithProgram(needs)(`${name}: only a true finding is confirmed`, async () => {
    const policy = `version: 1\nextends: [sandboxed, ${preset}]\nallow:\n  - write: "**"\n`;
    const project = pullRequest(
      { ...files, "ci.yaml": policy, [path]: base },
      { [path]: base.replace("a + b", "a - b") + added },
    );
    // With a cold cache, each copy would compile Go's library again.
    const {
      files: [test],
      command,
    } = repro("warm", "");
    if (preset === "go")
      await shell(repository({ ...files, [test.path]: test.content }), command, env);
    const findings = Object.entries(bodies).map(([kind, body]) =>
      bug(kind, repro(kind, body), { path, line: 1 }),
    );
    const flags = ["--confirm-findings", "HEAD^", "--max-repairs", "0"];
    const { result } = await review(project, [report({ findings })], flags, { env });
    const seen = result.findings.map(({ message, observed }) => [message, observed]);
    expect(Object.fromEntries(seen), JSON.stringify(seen, null, 1)).toEqual({
      regression: expect.stringContaining("fails here, and passes on the base"),
      crash: expect.stringContaining("code that the base lacks"),
      fresh: expect.stringContaining("code that the base lacks"),
      passes: "The test passes on this commit.",
      anywhere: expect.stringContaining("fails on the base too"),
      constant: expect.stringContaining("fails on the base too"),
      own: expect.stringContaining("error of its own"),
      unloadable: expect.stringContaining("does not load"),
    });
  });
}
