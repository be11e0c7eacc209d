import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { BUILT_IN_NAMES } from "../src/commands/built-in.js";
import { STATUS_OF_REASON } from "../src/protocol/ending.js";
import { agentInProcess } from "./support/in-process.js";
import { testWith } from "./support/needs.js";
import { folder } from "./support/project.js";

const read = (file) => readFileSync(file, "utf8");
const DOCS = readdirSync("docs")
  .filter((name) => name.endsWith(".md"))
  .map((name) => `docs/${name}`);
const PAGES = ["README.md", "examples/README.md", ...DOCS];
const COMMANDS = [
  "run",
  "prove",
  "report",
  "context",
  "publish",
  "init",
  "doctor",
  ...["check", "explain", "suggest", "import"].map((name) => `policy ${name}`),
];

const all = (pattern) =>
  PAGES.flatMap((page) =>
    [...read(page).matchAll(pattern)].map(([, ...parts]) => [page, ...parts]),
  );
const flagsIn = (text) => text.match(/(?<![\w-])--[a-z][a-z-]*/g) ?? [];
const flagsOf = async (command) =>
  flagsIn((await agentInProcess([...command.split(" "), "--help"])).stdout);

test.each(COMMANDS)(
  "the flags of agent %s in the docs exist, and all are documented",
  async (command) => {
    const flags = await flagsOf(command);
    const uses = all(new RegExp(`agent ${command} ((?:\\\\\\n|[^\\n|\`])*)`, "g"));
    const used = uses.flatMap(([, line]) => flagsIn(line.replace(/"[^"]*"|'[^']*'/g, "")));
    expect(used.filter((flag) => !flags.includes(flag))).toEqual([]);
    const documented = flagsIn(PAGES.map(read).join("\n"));
    expect(flags.filter((flag) => flag !== "--help" && !documented.includes(flag))).toEqual([]);
  },
);

test.each(["run", "limits", "gates", "commands", "sessions", "exit-codes"])(
  "every flag that docs/%s.md names is one of agent run's",
  async (name) => {
    const flags = await flagsOf("run");
    const named = read(`docs/${name}.md`).match(/(?<=`)--[a-z-]+/g);
    expect(named.filter((flag) => !flags.includes(flag))).toEqual([]);
  },
);

test.each(all(/```yaml\n((?:#.*\n)*version: 1\n[^`]*)```/g))(
  "a policy in %s passes its check",
  async (_, policy) => {
    const { dir } = folder({ "ci.yaml": policy });
    const checked = await agentInProcess(
      ["policy", "check", "--policy", "ci.yaml", "--var", "PACKAGE=api"],
      { cwd: dir },
    );
    expect(checked.code, checked.stdout + checked.stderr).toBe(0);
  },
);

testWith("jq", "--version")("every jq filter on the events finds something in a real log", () => {
  const filters = all(/jq (-\w+) '([^']*\.(?:type|status)\b[^']*)'/g).filter(
    ([, , filter]) => !filter.includes("…"),
  );
  expect(filters.length).toBeGreaterThan(5);
  for (const [page, options, filter] of filters) {
    const printed = execFileSync("jq", [options, filter, "test/output/fixtures/events-v1.ndjson"]);
    expect(String(printed), `${page}: ${filter}`).not.toMatch(/^(null\n)?$/);
  }
});

test("every link leads to a file, and to a heading in it", () => {
  const slugs = (file) =>
    (read(file).match(/^#+ .*/gm) ?? []).map((line) =>
      line
        .replace(/^#+ /, "")
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
  const broken = all(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g).filter(([page, path, heading]) => {
    const file = path ? join(dirname(page), path) : page;
    return !existsSync(file) || (heading && !slugs(file).includes(heading));
  });
  expect(broken).toEqual([]);
});

test("the README lists every page, and the pages every reason, command and warning", () => {
  const missing = (page, names) => names.filter((name) => !read(page).includes(name));
  expect(missing("README.md", DOCS)).toEqual([]);
  expect(
    missing(
      "docs/exit-codes.md",
      Object.keys(STATUS_OF_REASON).map((reason) => `\`${reason}\``),
    ),
  ).toEqual([]);
  expect(
    missing(
      "docs/commands.md",
      BUILT_IN_NAMES.map((name) => `\`/${name}`),
    ),
  ).toEqual([]);
  const source = readdirSync("src", { recursive: true }).filter((file) => file.endsWith(".ts"));
  const codes = source.flatMap(
    (file) =>
      read(`src/${file}`).match(/(?<=(?:\bwarn\(|"warning",\s+code:)\s*")[a-z_]+(?=")/g) ?? [],
  );
  expect(codes.length).toBeGreaterThan(10);
  expect(
    missing(
      "docs/events.md",
      codes.map((code) => `\`${code}\``),
    ),
  ).toEqual([]);
});
