/** Which files the commands themselves run, as far as their text tells. */
import { basename, dirname, join } from "node:path";
import { isJsonObject } from "../../protocol/messages.js";
import { textOrEmpty } from "../../util/disk.js";
import { orUndefined } from "../../util/or-undefined.js";
import { anyOf } from "../../util/text.js";

const INTERPRETER =
  /^(?:(?:ba|z|da)?sh|source|\.|node|tsx|ts-node|bun|deno|zx|python[\d.]*|ruby|perl|php|pwsh)$/;
const SHELL_SCRIPT = /\.(?:ba|z)?sh$/;
const WRAPPER =
  /^(?:\w+=.*|-.*|\d+[smh]?|!|if|then|else|do|env|exec|time|timeout|nice|npx|bunx|cross-env|xvfb-run|c8|nyc|uv|poetry|pipenv|pdm|hatch|bundle|coverage|run)$/;
const PACKAGE_RUNNER = /^(?:npm|pnpm|yarn|bun|turbo|nx|lerna|run-[sp]|npm-run-all|concurrently)$/;
const LOADS_FILE =
  /^--(?:config|config-file|configuration|rcfile|require|import|loader|project|env-file|test-reporter)$/;
/** To these, `-c`, `-f` and `-r` name a file to load. To `test` or `gcc` they do not. */
const LOADS_BY_SHORT_FLAG = /^(?:node|mocha|jest|vitest|playwright|eslint|pytest|tox|make|awk)$/;
const CHANGES_FOLDER = /^(?:cd|pushd|-C|--prefix|--cwd|--dir|--directory)$/;
/** Any other file that a shell script runs is taken for the program under test. */
const HELPER = /(?:^|\/)(?:scripts?|tools|hack|\.?ci|\.github)\/|(?:test|check|lint|verify)[^/]*$/;
/** After a `cd`, a word is looked for in each folder that the command may be in. */
const MAX_FOLDERS = 64;
const ON_INSTALL = ["install", "prepare"];

/** The files that tell a program what to do. They count only if the commands run that program. */
const CONFIG_OF: [RegExp, string][] = [
  [PACKAGE_RUNNER, "{.npmrc,.yarnrc,.yarnrc.yml,.pnpmfile.cjs,bunfig.toml}"],
  [/^g?make$/, "{Makefile,makefile,GNUmakefile,*.mk}"],
  [/^just$/, "{justfile,Justfile,.justfile}"],
  [/^task$/, "Taskfile.y{a,}ml"],
  [/^rake$/, "{Rakefile,*.rake}"],
  [/^(?:turbo|nx|lerna)$/, "{turbo,nx,project,lerna}.json"],
  [/^mvnw?$/, ".mvn/**"],
  [/^gradlew?$/, "{gradle/wrapper/**,init.gradle}"],
  [/^cargo$/, "{.cargo/config{,.toml},.config/nextest.toml,{.,}clippy.toml}"],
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

/** Paths are from the repository's root. */
export class CommandFiles {
  /** The scripts and settings that the commands name, by way of other scripts too. */
  readonly scripts = new Set<string>();
  /** Every word that could be a path. */
  readonly named = new Set<string>();
  /** For the settings of the programs that run. They hold in any folder. */
  readonly globs = new Set<string>();
  private readonly scriptNames = new Set<string>();

  /** `start` is the repository as it was, and `manifests` are its package.json files. */
  constructor(
    private readonly start: string,
    private readonly manifests: string[],
  ) {}

  /** `inScript`: the text is that of a shell script or a Makefile. */
  add(text: string, from: Iterable<string>, inScript = false): void {
    const folders = [...new Set(from)];
    const lines = text.replace(/\\\n/g, " ").replace(/(^|\s)#.*/g, "");
    // `$(dirname "$0")/x.sh` and `$ROOT/x.sh` are both tried from each folder that is known.
    for (const command of lines
      .replace(/\$(?:\([^()]*\)|\{\w+\}|\w+)"?\//g, "./")
      .split(/[;&|()`\n]+/)) {
      const words =
        command
          .replace(/[<>]+\s*\S+/g, "")
          .replace(/["']/g, "")
          .match(/\S+/g) ?? [];
      this.addCommand(
        words.flatMap((word) => word.split(/(?<=^--[\w-]+)=/)),
        folders,
        inScript,
      );
    }
  }

  private addCommand(words: string[], folders: string[], inScript: boolean): void {
    const paths = (word: string): string[] => folders.map((folder) => join(folder, word));
    const run = (word: string): void => {
      for (const path of paths(word)) this.addScript(path, folders, inScript);
    };
    const hasShortFlags = words.some((word) => LOADS_BY_SHORT_FLAG.test(basename(word)));
    let expectsScript = true;
    for (const [index, word] of words.entries()) {
      const [previous = "", program] = [words[index - 1], basename(word)];
      for (const path of paths(word)) this.named.add(path);
      for (const [name, glob] of CONFIG_OF) if (name.test(program)) this.addConfig(glob, folders);
      if (PACKAGE_RUNNER.test(program)) this.addPackageScripts(words.slice(index + 1));

      if (CHANGES_FOLDER.test(previous))
        folders.push(...paths(word).slice(0, Math.max(0, MAX_FOLDERS - folders.length)));
      else if (expectsScript && previous === "-m") {
        // A file of that name would also take the place of an installed module.
        for (const end of [".py", "/__main__.py"]) run(word.replaceAll(".", "/") + end);
        expectsScript = false;
      } else if (LOADS_FILE.test(previous) || (hasShortFlags && /^-[cfr]$/.test(previous)))
        run(word);
      // The file that follows is only checked for its syntax.
      else if (/^(?:--check|-n)$/.test(word) && INTERPRETER.test(previous)) expectsScript = false;
      else if (expectsScript && !WRAPPER.test(word) && !INTERPRETER.test(program)) {
        run(word);
        expectsScript = false;
      }
    }
  }

  private addScript(path: string, folders: string[], inScript: boolean): void {
    if (this.scripts.has(path) || path.startsWith("../")) return;
    const text = textOrEmpty(join(this.start, path));
    const isShell = SHELL_SCRIPT.test(path) || /^#!.*\b(?:ba|z|da)?sh\b/.test(text);
    if (inScript && (!HELPER.test(path) || /(?:^|\/)src\//.test(path))) return;
    this.scripts.add(path);
    if (!isShell) return;
    this.add(text, [...folders, dirname(path)], true);
  }

  private addConfig(glob: string, folders: string[]): void {
    if (this.globs.has(glob)) return;
    this.globs.add(glob);
    for (const folder of glob.includes("Makefile") ? folders : []) {
      const recipes = textOrEmpty(join(this.start, folder, "Makefile")).match(
        /(?<=^\t[@-]*)[^@-].*/gm,
      );
      this.add(recipes?.join("\n") ?? "", [folder], true);
    }
  }

  /** In a monorepo, a script of that name may run in any package. */
  private addPackageScripts(words: string[]): void {
    const names = words
      .flatMap((word) => (word === "t" ? "test" : /^(?:ci|i)$/.test(word) ? ON_INSTALL : word))
      .filter((name) => !name.startsWith("-") && !this.scriptNames.has(name));
    if (names.length === 0) return;
    for (const name of names) this.scriptNames.add(name);
    const wanted = anyOf(names.flatMap((name) => [name, `pre${name}`, `post${name}`]));
    for (const manifest of this.manifests) {
      const text = textOrEmpty(join(this.start, manifest)).replace(/^\ufeff/, "");
      const scripts: unknown = orUndefined(() => JSON.parse(text).scripts);
      for (const [name, script] of Object.entries(isJsonObject(scripts) ? scripts : {})) {
        if (wanted.test(name)) this.add(String(script), [dirname(manifest)]);
      }
    }
  }
}
