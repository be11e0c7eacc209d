/** Splits a step's script into statements, and tells what each is for. */
import { join, resolve } from "node:path";
import { type AndOr, type PipelineNode, parse } from "unbash";
import { analyse } from "../../policy/shell/analyse.js";
import { nameOf, type ShellCommand } from "../../policy/shell/line.js";
import { SHELLS } from "../../policy/shell/wrappers.js";
import { RUNNERS } from "../../proof/runners/table.js";
import { textOrEmpty } from "../../util/disk.js";
import { orUndefined } from "../../util/or-undefined.js";

/** A statement has the first of these that any of its commands has. `state` lasts to the step's end. */
const ROLES = [
  "publish",
  "outside",
  "test",
  "diff",
  "lint",
  "install",
  "build",
  "other",
  "state",
  "print",
] as const;
export type Role = (typeof ROLES)[number];

export interface Statement {
  text: string;
  role: Role;
  /** With those of the project's scripts that it runs. */
  commands: ShellCommand[];
}

const MAX_SCRIPT_DEPTH = 3;

/** Each is tried on a whole command, with no folder before its program. The first match holds. */
const BY_COMMAND: [Role, RegExp][] = [
  [
    "state",
    /^(|(cd|pushd|popd|export|unset|set|shopt|ulimit|source|\.|eval|conda activate)( .*)?)$/s,
  ],
  [
    "print",
    /^(echo|printf|cat|ls|pwd|env|printenv|uname|which|tree|df|nproc|true|docker[ -](compose )?(logs|ps))( |$)|^\S+( -m \S+)? (--?version|version|env|list|freeze|-*info|show)$/,
  ],
  // To a test runner, `-v` means verbose.
  ["print", /^(?!\S*(test|spec|[tn]ox|jest|mocha|lint|mypy))\S+ -[vV]+$/],
  ["diff", /^git (\S+ )?(diff\S* .*--(exit-code|quiet)|status .*(--porcelain|-s))/],
  ["diff", /^cargo package(?!.*--allow-dirty)/],
  ["print", /^git (\S+ )?(diff|status|log)\b/],
  ["lint", /^go mod (tidy|verify)|^cargo (\+\S+ )?doc\b|\btsc .*--noEmit/],
  [
    "publish",
    /^(gh|aws|gcloud|az|kubectl|scp|ssh|rsync|vercel|netlify|wrangler|codecov|(go)?coveralls|goveralls|goreleaser|git (\S+ )*(push|commit|tag))( |$)|^curl .* (-[dFT]|-X ?P\w+|--data\S*|--upload-file) /,
  ],
  ["install", /^(sudo )?docker[ -](compose .*\bup|run .*(-d|--detach))\b/],
  [
    "outside",
    /^(sudo )?(docker|podman)\b(?!.* (push|login))|^\S+ (run )?audit|^(govulncheck|pip-audit)\b|^cargo deny/,
  ],
  // These judge a Python package, which cannot be built again without the network.
  ["outside", /\btwine check|check-wheel-contents/],
  [
    "other",
    /^(mkdir|cp|mv|rm|ln|chmod|touch|tar|unzip|git|sed|awk|grep|find|xargs|tee|sleep|exit|test|\[)( |$)/,
  ],
  [
    "build",
    /^(mvnw?|gradlew?) .*(-DskipTests|test\.skip|-x test)|^cmake (?!.*(--target|-t) (test|check))/,
  ],
  [
    "test",
    /^mvnw?( -\S+)*$|^mvnw? (?!.*deploy)(.* )?(verify|install|package)\b|^gradlew? (?!.*publish)(.* )?(build|check)( |$)|^make (.* )?check( |$)/i,
  ],
  [
    "install",
    /^(sudo|apt(-get)?|curl|wget|rustup|corepack|createdb|psql|mysql)( |$)|^((p?npm|bun|deno) ci|(yarn|bundle)( -\S+)*$)/,
  ],
];

/** Tried on each word of a command's operands, or of a step's name, until one matches. */
const BY_WORD: [Role, RegExp][] = [
  [
    "install",
    /^((un)?install|i|sync|restore|download|fetch|add|get|update|venv|deps|bootstrap|setup|create|start|migrate|config)$/,
  ],
  ["test", /^(\w*tests?|testing|r?specs?|phpunit|pest|jest|mocha|ava|tap|karma|gotestsum)$/],
  [
    "lint",
    /^(\w*(lint(er|ing)?|fmt|checks?)|format(ting)?|style|typ(es?|ing)|mypy|pyright|ruff|flake8|black|isort|clippy|vet|prettier|biome|xo|tsd|knip|rubocop|standardrb|codespell|precommit|prek|phpstan|psalm|phpcs|credo|analy[sz]e|validate|verify)$/,
  ],
  [
    "build",
    /^(build|compile|configure|generate|assemble|tsc|tsup|tshy|rollup|webpack|babel|esbuild|unbuild|meson|ninja)$/,
  ],
];

/** These words say what a command is for only if no other word does. */
const BY_DEFAULT: [Role, RegExp][] = [
  ["test", /\b(tox|nox|ci|cov|cover|coverage)\b|\brake$/],
  ["build", /^make\b/],
];

/** These choose other code to check, as does an environment of tox or nox that names no version. */
const OWN_SUITE =
  /--(doc|all-features|no-default-features)\b|--features[= ]"?\w[\w, -]*?(?="| -|$)|(?<=\b[tn]ox .*-[es] )(?!py(py)?\b|tests?\b)[a-z_-]+(?= |$)|(?<=^cargo .*) (-p|--package|--manifest-path) \S+/g;

export function statementsOf(script: string, cwd: string): Statement[] {
  const { fault, commands } = analyse(script, cwd);
  if (fault) throw new Error(fault);
  const written = parse(script).commands;
  const nodes = written.flatMap(({ command }): readonly (AndOr | PipelineNode)[] =>
    command.type === "AndOr" && !command.operators.includes("||") ? command.commands : [command],
  );
  let [here, seen] = [cwd, 0];
  const read = (text: string, onlyAssigns = false): Statement => {
    here = commands[seen]?.cwds[0] ?? here;
    const line = analyse(text, here);
    seen += line.commands.length;
    const writes = line.redirects.some(
      ({ target }) => !/^\/dev\/|^\d$|SUMMARY|GITHUB_OUTPUT/.test(target.text),
    );
    let role = firstOf(line.commands.map((command) => roleOf(command)));
    const acts = line.commands.filter(({ words }) => !/^(\[|test)$/.test(nameOf(words)));
    const onlySets = acts.length > 0 && acts.every((command) => roleOf(command) === "state");
    if ((onlyAssigns && role !== "publish" && role !== "diff") || onlySets) role = "state";
    if (/^git diff\b.*(\| *tee|>) *[\w.-]+$/.test(text)) role = "diff";
    if (role === "print" && writes) role = "install";
    const all = line.commands.flatMap((command) => withScripts(command));
    // Python builds a package in an environment that it must download.
    const packs = all.some(({ words }) => /^python\S* -m build\b/i.test(textOf(words)));
    if (packs && role !== "publish" && !all.some(startsKnownRunner)) role = "install";
    return { text, role, commands: all };
  };
  // A here-document lies outside its statement's range, and a background job serves the later ones.
  if (script.includes("<<") || written.some(({ background }) => background))
    return [read(script.trim())];
  const statements = nodes.map((node) =>
    read(script.slice(node.pos, node.end), node.type === "Command" && !node.name),
  );

  // What follows a look at the changed files only gives the verdict.
  const look = statements.findIndex(({ role }) => role === "diff");
  const isVerdict = ({ role }: Statement) => /diff|other|state|print/.test(role);
  if (look >= 0 && statements.slice(look).every(isVerdict)) return statements.slice(0, look + 1);

  // Checks that gather their failures for an `exit` would pass if they were taken apart.
  const gathers = commands.some(({ words }) => nameOf(words) === "exit");
  const start = statements.findLastIndex(({ role }) => role === "install") + 1;
  const rest = gathers ? statements.splice(start) : [];
  if (rest.length === 0) return statements;
  const text = script.slice(nodes[start]?.pos).trim();
  return [
    ...statements,
    {
      text,
      role: firstOf(rest.map(({ role }) => role)),
      commands: rest.flatMap((it) => it.commands),
    },
  ];
}

/** The commands whose tests the proof can count. */
export function startsKnownRunner({ words }: ShellCommand): boolean {
  return words.some((_, at) =>
    RUNNERS.some(({ programs }) => programs.test(textOf(words.slice(at)))),
  );
}

export function roleByWords(text: string): Role | undefined {
  return wordsIn(text).flatMap((word) => match(BY_WORD, word) ?? [])[0];
}

/** The same for two statements that run one check with different options or versions. */
export function purposeOf({ text, commands: [first], role }: Statement): string {
  if (!first || /shard|split|partition|--filter/.test(text)) return text;
  const start = textOf(first.words)
    .split(" -")[0]
    ?.replace(/^(mvn|gradle).*| \+\S+|[\d.]+/g, "$1");
  const words =
    /^mvn/.test(`${start}`) && role === "test" ? [] : wordsIn(operandsOf(first).join(" "));
  const lints = words.filter((word) => match(BY_WORD, word) === "lint");
  return [role, first.cwds[0], start, ...lints, ...(text.match(OWN_SUITE) ?? [])].join();
}

function operandsOf(command: ShellCommand): string[] {
  return command.words.flatMap((word, at) => {
    const isFlag = word.text.startsWith("-") || (at > 0 && word.text.includes("="));
    // `--profile release` names a kind of build.
    const isKind = /^release$/i.test(word.text) && command.words[at - 1]?.text.startsWith("-");
    return isFlag || isKind ? [] : nameOf([word]);
  });
}

function roleOf(command: ShellCommand, depth = 0): Role {
  const text = textOf(command.words);
  const operands = operandsOf(command);
  const named = roleByWords(operands.join(" "));
  const publishes = operands.some((word) =>
    /^(semantic-)?release(:|-it|\.|$)|(^|[:_-])(publish|deploy|upload|push$)/.test(word),
  );
  const own =
    match(BY_COMMAND, text) ??
    (publishes && named !== "install" ? "publish" : named) ??
    (startsKnownRunner(command) ? "test" : undefined);
  if (own === "print" || own === "state") return own;
  if (publishes && /^(sudo|mvnw?|gradlew?|make) /.test(text)) return "publish";

  const inner = firstOf(scriptsOf(command, depth).map((each) => roleOf(each, depth + 1)));
  if (inner === "diff" && own !== "test") return inner;
  if (inner === "publish" || (inner === "test" && own === "build")) return inner;
  return (
    own ??
    (["other", "state", "print"].includes(inner) ? undefined : inner) ??
    match(BY_DEFAULT, text) ??
    "other"
  );
}

function withScripts(command: ShellCommand, depth = 0): ShellCommand[] {
  return [command, ...scriptsOf(command, depth).flatMap((each) => withScripts(each, depth + 1))];
}

/** The commands of the shell script, the package's script or the make target that this one runs. */
function scriptsOf({ words, cwds: [cwd] }: ShellCommand, depth: number): ShellCommand[] {
  if (!cwd || depth === MAX_SCRIPT_DEPTH) return [];
  const program = nameOf(words);
  const wrapped = words.findIndex(({ text }) => /^(p?npm|yarn)$/.test(text));
  if (/^(nyc|c8|cross-env)$/.test(program) && wrapped > 0)
    return analyse(textOf(words.slice(wrapped)), cwd).commands;
  const operands = words.slice(1).flatMap(({ text }) => (text.startsWith("-") ? [] : text));
  let script = "";
  if (/^(npm|pnpm|yarn|bun|run-[sp]|npm-run-all|composer)$/.test(program)) {
    const manifest = textOrEmpty(
      join(cwd, program === "composer" ? "composer.json" : "package.json"),
    );
    const scripts = orUndefined(() => JSON.parse(manifest.trim()).scripts) ?? {};
    const names = program === "npm" && operands[0] === "ci" ? ["prepare"] : operands;
    script = names
      .flatMap((name) => [`pre${name}`, name, `post${name}`].flatMap((it) => scripts[it] ?? []))
      .join("\n");
  } else if (program === "make") {
    const rules = textOrEmpty(join(cwd, "Makefile")).matchAll(
      /^([\w.-]+) *:(?!=)([^#\n]*).*((?:\r?\n\t.*)*)/gm,
    );
    for (const [, target = "", needs = "", recipe = ""] of rules) {
      if (operands.length === 0 && !target.startsWith(".")) operands.push(target);
      if (!operands.includes(target)) continue;
      const lines = `${needs.trim() && `make ${needs}`}${recipe}\n`;
      script += lines
        .replace(/^\t[@-]+/gm, "")
        .replaceAll("$(MAKE)", "make")
        .replace(/\$\((\w+)\)/g, "$1");
    }
  } else {
    const path = SHELLS.has(program) ? operands[0] : words[0]?.text.includes("/") && words[0].text;
    const text = path && !/(gradle|mvn)w$/.test(path) ? textOrEmpty(resolve(cwd, path)) : "";
    if (SHELLS.has(program) || /^#!.*\b(ba)?sh\b/.test(text)) script = text;
  }
  return analyse(script, cwd).commands;
}

function textOf(words: ShellCommand["words"]): string {
  return [nameOf(words), ...words.slice(1).map(({ text }) => text)].join(" ");
}

function wordsIn(text: string): string[] {
  const apart = text.replace(/([a-z])([A-Z])/g, "$1 $2").replaceAll("pre-commit", "precommit");
  return apart.toLowerCase().split(/[^a-z\d]+/);
}

function match(table: [Role, RegExp][], text: string): Role | undefined {
  return table.find(([, pattern]) => pattern.test(text))?.[0];
}

function firstOf(roles: Role[]): Role {
  return ROLES.find((role) => roles.includes(role)) ?? "print";
}
