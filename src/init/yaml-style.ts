/** Keeps the files that init writes from failing the project's own checks of YAML. */
import { globSync } from "tinyglobby";
import { CST, Lexer } from "yaml";
import { WORKFLOWS } from "./ci/workflows.js";
import type { Project } from "./detect.js";
import type { Plan } from "./plan.js";

const TOOL_LISTS = ["package.json", ".pre-commit-config.yaml", "tox.ini", "noxfile.py", "Makefile"];
/** A shared config brings ESLint's parser for YAML, so only a lockfile may name it. */
const LOCKFILES = ["package-lock.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock"];
const ESLINT_ON_YAML = /yaml-eslint-parser|eslint-plugin-yml|@antfu\/eslint-config/;
/** That config refuses a comment that turns off every rule. */
const ALLOW_DISABLING = "# eslint-disable eslint-comments/no-unlimited-disable\n";
/** No comment turns these off for a file. */
const FORMATTERS = /yamlfmt|yamlfix|dprint|pretty-format-yaml/;
/** These fail on a committed file that a Python package's sdist lacks. */
const SDIST_CHECKS = /check-(sdist|manifest)/;

const HEADER = /^(#.*\n)+/;
const TOP_LEVEL_KEY = /^(?=\w+:)/gm;
const TRIGGERS = /^on:(?=\s.*(workflow_run|pull_request_target|issue_comment)).*/m;
const PIN = /@[\da-f]{40}$/gm;
const USES_A_TAG = /\buses: \S+@(?![\da-f]{40})[^#\n]*$/gm;

/** Each tool's own comments. That of yamllint must be the first line, so it is added last. */
const EXEMPTIONS = {
  Prettier: (text: string) => text.replace(TOP_LEVEL_KEY, "# prettier-ignore\n"),
  zizmor: (text: string) =>
    text
      .replace(TRIGGERS, "$& # zizmor: ignore[dangerous-triggers]")
      .replace(USES_A_TAG, "$& # zizmor: ignore[unpinned-uses]"),
  ESLint: (text: string, tools: string) =>
    `${tools.includes("@antfu/eslint-config") ? ALLOW_DISABLING : ""}# eslint-disable\n${text}`,
  yamllint: (text: string) => `# yamllint disable-file\n${text}`,
};

/** `notes` are for the user. */
export function yamlStyleOf({ root, top }: Project, plan: Plan) {
  const read = (names: string[]) => names.map((it) => root.read(it) + top.read(it)).join();
  const tools = read(TOOL_LISTS) + plan.prove + plan.commands;
  const signs: Record<string, RegExp> = { Prettier: /prettier|oxfmt/, ESLint: ESLINT_ON_YAML };
  const isUsed = (name: string) =>
    RegExp(signs[name] ?? name).test(name === "ESLint" ? tools + read(LOCKFILES) : tools);
  const used = Object.entries(EXEMPTIONS).filter(([name]) => isUsed(name));
  const names = used.map(([name]) => name).join(", ");
  const formatter = FORMATTERS.exec(tools)?.[0];
  const sdistCheck = SDIST_CHECKS.exec(tools)?.[0];
  const notes = [
    names &&
      `The new files have ignore comments for ${names}. Run your linters once to see that they pass.`,
    isUsed("zizmor") && "Pin the new workflow's actions by their hashes, as zizmor asks.",
    formatter && `Run ${formatter} on the new files before you commit them, or its check may fail.`,
    sdistCheck && `Have ${sdistCheck} ignore the new files outside .github, or it may fail.`,
  ];
  const files = globSync(["*.y?(a)ml", `${WORKFLOWS}/*`], { cwd: root.path("."), dot: true });
  const texts = files.sort().map((it) => root.read(it).replaceAll("\r", ""));
  // A project whose YAML files have a licence header may check that each file has it.
  const headers = texts.map((it) => HEADER.exec(it)?.[0] ?? "");
  const licence = headers.find((it) => /copyright|licensed|SPDX-/i.test(it))?.concat("\n") ?? "";
  const withVersion = (pin: string) => texts.join("\n").match(`${pin} +#.*`)?.[0] ?? pin;
  const laidOut = (text: string) => {
    const plain = licence + unpadded(text).replace(PIN, withVersion);
    return used.reduce((all, [, exempt]) => exempt(all, tools), plain);
  };
  return { laidOut, notes };
}

function unpadded(text: string): string {
  const marks: string[] = [CST.DOCUMENT, CST.FLOW_END, CST.SCALAR];
  const tokens = [...new Lexer().lex(text)].filter((token) => !marks.includes(token));
  const pads = (at: number) => tokens[at - 1] === "[" || tokens[at + 1] === "]";
  return tokens.filter((token, at) => token !== " " || !pads(at)).join("");
}
