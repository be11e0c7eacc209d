/** Which files the commands themselves run, and in what steps, as far as their text tells. */
import { basename, dirname, join } from "node:path";
import { goalsOf, MAKEFILES, rulesOf } from "../../process/makefile.js";
import { COMPUTED, type SimpleCommand, simpleCommands } from "../../process/simple-commands.js";
import { isJsonObject } from "../../protocol/messages.js";
import { isFile, textOrEmpty } from "../../util/disk.js";
import { anyOf } from "../../util/text.js";
import { RUNNERS } from "../runners/table.js";
import { normalized, objectIn } from "./syntax.js";

const SHELL = /^(?:ba|z|da|k)?sh$/;
const INTERPRETER =
  /^(?:(?:ba|z|da|k)?sh|source|\.|node|tsx|ts-node|bun|deno|zx|python[\d.]*|ruby|perl|php|pwsh|lua|Rscript)$/;
const WRAPPER =
  /^(?:\w+=.*|-.*|\d+[smh]?|\0|env|exec|command|sudo|time|timeout|nice|npx|bunx|cross-env|xvfb-run|c8|nyc|uv|poetry|pipenv|pdm|hatch|bundle|coverage|run)$/s;
const PACKAGE_RUNNER = /^(?:npm|pnpm|yarn|bun|turbo|nx|lerna|run-[sp]|npm-run-all|concurrently)$/;
/** The programs that run a manifest's scripts by name. */
const SCRIPTS_OF: [program: RegExp, manifest: RegExp, key: string][] = [
  [PACKAGE_RUNNER, /(?:^|\/)package\.json$/, "scripts"],
  [/^composer$/, /(?:^|\/)composer\.json$/, "scripts"],
  [/^task$/, /(?:^|\/)deno\.jsonc?$/, "tasks"],
];
const MAKE = /^g?make$/;
const LOADS_FILE =
  /^--(?:config|config-file|configuration|rcfile|require|import|loader|project|env-file|test-reporter|preload)$/;
/** To these, `-c`, `-f` and `-r` name a file to load. To `test` or `gcc` they do not. */
const LOADS_BY_SHORT_FLAG = /^(?:node|mocha|jest|vitest|playwright|eslint|pytest|tox|make|awk)$/;
const CHANGES_FOLDER = /^(?:cd|pushd|-C|--prefix|--cwd|--dir|--directory)$/;
/** Any other file that a shell script runs is taken for the program under test. */
const HELPER =
  /(?:^|\/)(?:scripts?|tools|hack|\.?ci|\.github)\/|(?:test|check|lint|verify)(?:[^/]*$|s\/)/;
const CHECKS_NOTHING =
  /^(?:echo|printf|cd|pushd|popd|set|export|exit|true|:|rm|mkdir|coverage (?:combine|erase|html|json|report|xml)(?!.*fail-under))(?: |$)/;
const RUNS_NO_TESTS =
  /^(?:npx )?(?:(?:source|\.) \S*(?:activate|env)|cp|tsc|eslint|prettier|biome|ruff|mypy|flake8|(?:npm|pip|bundle) (?:ci|install))(?: |$)/;
/** After a `cd`, a word is looked for in each folder that the command may be in. */
const MAX_FOLDERS = 64;
const TOX_COMMANDS = /^\[testenv\]\n(?:(?!\[).*\n)*?commands *=(.*(?:\n[ \t].*)*)/m;
const ON_INSTALL = ["install", "prepare"];

/** The files that tell a program what to do. They count only if the commands run that program. */
const CONFIG_OF: [RegExp, string][] = [
  [PACKAGE_RUNNER, "{.npmrc,.yarnrc,.yarnrc.yml,.pnpmfile.cjs,bunfig.toml}"],
  [MAKE, "{Makefile,makefile,GNUmakefile,*.mk}"],
  [/^just$/, "{justfile,Justfile,.justfile}"],
  [/^task$/, "Taskfile.y{a,}ml"],
  [/^rake$/, "{Rakefile,*.rake}"],
  [/^(?:turbo|nx|lerna)$/, "{turbo,nx,project,lerna}.json"],
  [/^mvnw?$/, ".mvn/**"],
  [/^gradlew?$/, "{gradle/wrapper/**,init.gradle}"],
  [/^cargo$/, "{.cargo/config{,.toml},{.,}clippy.toml}"],
  [/^vitest$/, "vite.config.*"],
  [/^(?:vue-)?tsc$/, "tsconfig*.json"],
  [/^eslint$/, "{eslint.config.*,.eslintrc*,.eslintignore}"],
  [/^prettier$/, "{prettier.config.*,.prettierrc*,.prettierignore}"],
  [/^biome$/, "biome.json{,c}"],
  [
    /^(?:ruff|mypy|flake8|pylint|pyright)$/,
    "{{.,}ruff.toml,{.,}mypy.ini,.flake8,.pylintrc,pyrightconfig.json}",
  ],
  [/^golangci-lint$/, ".golangci.*"],
  [/^rubocop$/, ".rubocop*.yml"],
];

export interface Project {
  /** The workspace's path from the repository's root. */
  prefix: string;
  /** The repository as it was at the start. */
  start: string;
  tracked: string[];
}

/** How a text of commands came to be run. */
interface Caller {
  folders: string[];
  /** The text is that of a shell script or a Makefile. */
  inScript?: boolean;
  /** A failure ends the text, as under `set -e`. */
  stopsAtFailure?: boolean;
  /** A failure of the step before keeps the text from running. */
  isGuarded: boolean;
}

/** The steps that a failure of these runners keeps from running. A runner that no step names may be any step. */
export function laterSteps(project: Project, command: string, runners: string[]): string[] {
  const { steps } = new CommandFiles(project, [command]);
  const isAnyStep = runners.some((name) => !steps.some(({ runner }) => runner === name));
  const first = steps.findIndex(({ text, runner }) =>
    runner ? runners.includes(runner) : isAnyStep && !RUNS_NO_TESTS.test(text),
  );
  const later = first < 0 ? [] : steps.slice(first + 1);
  return later.flatMap(({ text, isGuarded }) => (isGuarded ? text : []));
}

/** Paths are from the repository's root. */
export class CommandFiles {
  /** The scripts and settings that the commands name, by way of other scripts too. Some are globs. */
  readonly scripts = new Set<string>();
  /** Every word that could be a path. */
  readonly named = new Set<string>();
  /** For the settings of the programs that run. They hold in any folder. */
  readonly globs = new Set<string>();
  /** For the names of test files, as a runner's `--pattern` gives them. */
  readonly patterns = new Set<string>();
  /** The commands that start no script of the project, in order. */
  readonly steps: { text: string; runner: string | undefined; isGuarded: boolean }[] = [];
  readonly #seen = new Set<string>();
  readonly #project: Project;
  /** If the next step is a runner, it runs in place of the one before it, not after it. */
  #isOtherBranch = false;
  readonly #packages = new Map<RegExp, [folder: string, scripts: [string, unknown][]][]>();

  constructor(project: Project, commands: string[]) {
    this.#project = project;
    // A gate's command runs under `set -e`.
    const caller = { folders: [project.prefix], stopsAtFailure: true, isGuarded: false };
    for (const command of commands) this.#addText(command, caller);
  }

  #read(path: string): string {
    return normalized(textOrEmpty(join(this.#project.start, path)));
  }

  #isNew(...key: string[]): boolean {
    return this.#seen.size < this.#seen.add(key.join("\0")).size;
  }

  #addText(text: string, caller: Caller): void {
    const own = { ...caller, folders: [...new Set(caller.folders)] };
    for (const [index, command] of simpleCommands(text).entries()) {
      const { words, follows } = command;
      own.stopsAtFailure ||= words[0] === "set" && words.some(isErrexit);
      const isChained = follows === "&&" || (follows === ";" && own.stopsAtFailure);
      const isGuarded = index === 0 ? caller.isGuarded : isChained;
      this.#isOtherBranch ||= command.opensBranch;
      const before = this.steps.length;
      const runner = this.#addCommand(command, { ...own, isGuarded });
      const line = words.join(" ").replaceAll(COMPUTED, "…");
      const isAside = !runner && (CHECKS_NOTHING.test(line) || /^\|&?$|^\$/.test(follows));
      if (this.steps.length > before || isAside) continue;
      const isInstead = this.#isOtherBranch && runner !== undefined;
      this.#isOtherBranch = false;
      this.steps.push({ text: line, runner, isGuarded: isGuarded && !isInstead });
    }
  }

  /** Gives the test runner that the command starts, if any. */
  #addCommand(command: SimpleCommand, caller: Caller): string | undefined {
    const { folders } = caller;
    // `$(dirname "$0")/x.sh` and `$ROOT/x.sh` are both tried from each folder that is known.
    const words = command.words
      .flatMap((word) => word.split(/(?<=^--[\w-]+)=/))
      .map((word) => word.replace(/^[\0./]*\0\//, "./"));
    const paths = (word: string): string[] => folders.map((folder) => join(folder, word));
    const exists = (word: string): boolean =>
      paths(word).some((path) => isFile(join(this.#project.start, path)));
    const stopsAtFailure = words.some(isErrexit);
    const run = (word: string): void => {
      for (const path of paths(word)) this.#addScript(path, { ...caller, stopsAtFailure });
    };
    const hasShortFlags = words.some((word) => LOADS_BY_SHORT_FLAG.test(basename(word)));
    const isWrapped = WRAPPER.test(words[0] ?? "");
    let [expectsScript, interpreter] = [true, ""];
    let runner: string | undefined;
    for (const [index, word] of words.entries()) {
      const [previous = "", program] = [words[index - 1], basename(word)];
      for (const path of paths(word)) this.named.add(path);
      if (CHANGES_FOLDER.test(previous)) {
        folders.push(...paths(word).slice(0, Math.max(0, MAX_FOLDERS - folders.length)));
        continue;
      }
      for (const [name, glob] of CONFIG_OF) if (name.test(program)) this.globs.add(glob);
      if (/^(?:-p|--pattern)$/.test(previous) && word.endsWith(".py")) this.patterns.add(word);
      const followsWrapper = isWrapped && !interpreter;
      if (expectsScript || followsWrapper || PACKAGE_RUNNER.test(words[0] ?? "")) {
        const line = [program, ...words.slice(index + 1)].join(" ");
        runner ??= RUNNERS.find(({ programs }) => programs.test(line))?.name;
      }

      if (INTERPRETER.test(program) && (expectsScript || (followsWrapper && word !== "."))) {
        [expectsScript, interpreter] = [true, program];
      } else if (expectsScript && SHELL.test(interpreter) && /^-\w*c$/.test(previous)) {
        this.#addText(word, { ...caller, stopsAtFailure });
        expectsScript = false;
      } else if (expectsScript && previous === "-m") {
        // A file of that name would also take the place of an installed module.
        for (const end of [".py", "/__main__.py"]) run(word.replaceAll(".", "/") + end);
        expectsScript = word === "coverage";
      } else if (LOADS_FILE.test(previous) || (hasShortFlags && /^-[cfr]$/.test(previous)))
        run(word);
      // The file that follows is only checked for its syntax.
      else if (/^(?:--check|-n)$/.test(word) && INTERPRETER.test(previous)) expectsScript = false;
      else if (expectsScript && !WRAPPER.test(word) && !word.startsWith("+")) {
        run(word);
        // What follows an interpreter's option may be its value, as in `bash -o pipefail ci.sh`.
        const isValue = /^[-+]/.test(previous) && !exists(word) && !/\s|\(/.test(word);
        expectsScript = interpreter !== "" && (isValue || runner !== undefined);
      }
    }
    if (expectsScript && interpreter) command.reads.forEach(run);
    const after = (program: RegExp): string[] | undefined => {
      const index = words.findIndex((word) => program.test(basename(word)));
      return index < 0 ? undefined : words.slice(index + 1);
    };
    for (const [program, manifest, key] of SCRIPTS_OF) {
      const names = after(program);
      if (names) this.#addPackageScripts(names, manifest, key, caller);
    }
    const targets = after(MAKE);
    if (targets) for (const folder of [...folders]) this.#addMakefile(folder, targets, caller);
    if (words.some((word) => basename(word) === "tox") && !words.includes("install"))
      this.#addTox(caller);
    return runner;
  }

  /** Tox ends an environment at its first failing command. A line for some factors may not be this one's. */
  #addTox({ folders: [folder = ""], isGuarded }: Caller): void {
    if (!this.#isNew(folder, "tox.ini")) return;
    const commands = TOX_COMMANDS.exec(this.#read(join(folder, "tox.ini")))?.[1] ?? "";
    const lines = commands.replaceAll("\\\n", " ").match(/\S.*/g) ?? [];
    for (const [index, line] of lines.filter((it) => !/^(?:[#-]|\S+: )/.test(it)).entries()) {
      const text = line.replace(/\{env_?python\}/, "python").replace(/\{.*?\}/g, "");
      this.#addText(text, { folders: [folder], inScript: true, isGuarded: isGuarded || index > 0 });
    }
  }

  #addScript(path: string, caller: Caller): void {
    if (this.scripts.has(path) || path.startsWith("../") || path.includes(COMPUTED)) return;
    if (caller.inScript && (!HELPER.test(path) || /(?:^|\/)src\//.test(path))) return;
    this.scripts.add(path);
    const text = this.#read(path);
    if (!/\.(?:ba|z)?sh$/.test(path) && !/^#!.*\b(?:ba|z|da)?sh\b/.test(text)) return;
    this.#addText(text, {
      folders: [...caller.folders, dirname(path)],
      inScript: true,
      stopsAtFailure: caller.stopsAtFailure || /^#!.* -\w*e/.test(text),
      isGuarded: caller.isGuarded,
    });
  }

  /** Reads the files of a text that may run, and takes none of its commands for a step. */
  #addAside(text: string, caller: Caller): void {
    const before = this.steps.length;
    this.#addText(text, caller);
    this.steps.length = before;
  }

  #addMakefile(folder: string, targets: string[], { isGuarded }: Caller): void {
    const name = MAKEFILES.find((each) => this.#read(join(folder, each)));
    if (!name || !this.#isNew(folder, name, ...targets)) return;
    const rules = rulesOf(this.#read(join(folder, name)));
    const recipeOf = (target: string): string[] => {
      const rule = rules.get(target);
      rules.delete(target);
      return rule ? [...rule.needs.flatMap(recipeOf), ...rule.recipe] : [];
    };
    const caller = { folders: [folder], inScript: true };
    for (const [index, line] of goalsOf(rules, targets).flatMap(recipeOf).entries()) {
      if (line === "else") this.#isOtherBranch = true;
      else this.#addText(line, { ...caller, isGuarded: isGuarded || index > 0 });
    }
    // Patterns and computed names may lead to any other rule.
    if (!this.#isNew(folder, name, COMPUTED)) return;
    for (const line of [...rules.keys()].flatMap(recipeOf))
      this.#addAside(line, { ...caller, isGuarded });
  }

  /** In a monorepo, a script of that name may run in any package. */
  #addPackageScripts(
    words: string[],
    manifest: RegExp,
    key: string,
    { folders, isGuarded }: Caller,
  ): void {
    const packages =
      this.#packages.get(manifest) ??
      this.#project.tracked
        .filter((path) => manifest.test(path))
        .map((path) => {
          const scripts = objectIn(this.#read(path))?.[key];
          return [dirname(path), Object.entries(isJsonObject(scripts) ? scripts : {})];
        });
    this.#packages.set(manifest, packages);
    const names = words
      .flatMap((word) => word.replace(/^npm:/, "").split(" "))
      .flatMap((word) => (word === "t" ? "test" : /^(?:ci|i)$/.test(word) ? ON_INSTALL : word))
      .filter((name) => !name.startsWith("-") && this.#isNew(manifest.source, name));
    const first = this.steps.length;
    for (const name of names.flatMap((each) => [`pre${each}`, each, `post${each}`])) {
      const wanted = anyOf([name]);
      for (const [folder, scripts] of packages) {
        const isHere = folders.some((each) => join(each, "./") === join(folder, "./"));
        for (const [, script] of scripts.filter(([each]) => wanted.test(each))) {
          const caller = { folders: [folder], isGuarded: isGuarded || this.steps.length > first };
          const text = [isJsonObject(script) ? script.command : script].flat().join(" && ");
          if (isHere) this.#addText(text, caller);
          else this.#addAside(text, caller);
        }
      }
    }
  }
}

function isErrexit(word: string): boolean {
  return /^-[a-z]*e[a-z]*$|^errexit$/.test(word);
}
