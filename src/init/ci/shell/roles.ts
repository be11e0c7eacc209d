/** Tells what a command is for, by its words and by the scripts that it runs. */
import { nameOf, type ShellCommand } from "../../../policy/shell/line.js";
import { RUNNERS } from "../../../proof/runners/table.js";
import { scriptsOf, textOf } from "./scripts.js";

/** A statement has the first of these that any of its commands has. `state` lasts to the step's end. */
const ROLES = [
  "publish",
  "outside",
  "test",
  "diff",
  "lint",
  "install",
  "build",
  "aside",
  "other",
  "chore",
  "state",
  "print",
] as const;
export type Role = (typeof ROLES)[number];

export type Call = ShellCommand & { role: Role };

/** Why a statement with such a role is not taken. */
export const REASONS: Partial<Record<Role, string>> & Record<"publish" | "aside", string> = {
  publish: "it may deploy or publish",
  outside: "it needs Docker, root or the network",
  aside: "it seems only to report, measure or fuzz",
};

export const ASKS_GIT =
  /^git (-\S+ |\S+=\S+ )*(diff|status|add|update-index|ls-files .*(-[a-z]*[mo]|--modified|--others)|describe .*--dirty)/;
/** The clients of services that take reports, as programs, goals or scripts. */
const SENDS_REPORT =
  /^(?:[\w.:-]+:)?(sonar(qube|cloud|-scanner)?|dotnet-sonarscanner|(go)?coveralls|goveralls|codecov(cli)?|codacy[\w-]*|cc-test-reporter|snyk|fossa|chromatic|percy|sentry-cli|datadog-ci)([:@]|Jacoco|(\.js)?$)/;
const PUBLISHING_WORD =
  /^(semantic-)?release(:|-it|\.|$)|(^|[:_-])(publish(?!ToMavenLocal)|deploy|upload|push$)|[a-z](Publish|Deploy|Upload|Push|AndRelease\w*)$|^(login|jib(:build)?|gh-pages|ghp-import|surge)$/;
const TAKES_GOALS = /^(sudo|mvnw?|gradlew?|make|sbt|rake|run-[sp]|npm-run-all) /;
const NOT_A_SCRIPT = /^setup\.py$|\.(cfg|toml|ini|ya?ml|json|txt|xml|md|c|cc|[ch]pp|h|ino)$/;
const NAMES_KIND = /^-\S* release$|^--(features|example) /i;
/** With no profile or registry, this only fills a folder. */
const BUILDS_FOLDER = /^dotnet publish(?!.*(profile|container|deploy))/i;
const DRY_RUN = / --dry-?run(?!=false)\b/i;
const CHANGES_RUST = /^rustup (toolchain install|install|update|override|default)\b/;
const COMPARES_SPEED =
  /^((\S+ -m|\S+ run) )?(asv (?!check)|(benchstat|benchcmp|critcmp|hyperfine) |pyperf compare)/;

type Patterns = Partial<Record<Role, RegExp | RegExp[]>>;

/** Each is tried on a whole command, with no folder before its program. The first match holds. */
const BY_COMMAND: Patterns = {
  state: /^(|(cd|pushd|popd|export|unset|set|shopt|ulimit|source|\.|eval|conda activate)( .*)?)$/s,
  diff: ASKS_GIT,
  print: [
    /^(echo|printf|cat|ls|pwd|env|printenv|uname|which|tree|df|du|free|lscpu|date|nproc|true|s?ccache)( |$)/,
    /^\S+( -m \S+)? (--?version|(run )?--help|version|env|ls|list|freeze|tree|-*info|show)$/,
    /^git (\S+ )?log\b|^docker[ -](compose )?(logs|ps)|^p?npm (-\S+ )*ls\b|^python.* -\w*c .*sys\.version/s,
    // To a test runner, `-v` means verbose.
    /^(?!\S*(test|spec|[tn]ox|jest|mocha|lint|mypy))\S+ -[vV]+$/,
    // The run that fills the caches makes these environments.
    /\btox .*--notest|\bnox .*--install-only/,
  ],
  lint: /^go mod (tidy .*-diff|verify)|^cargo (\+\S+ )?(doc|package|\S+deps|update .*--locked)\b|\btsc .*--noEmit|^(?!\w+sum ).* --check( |$)/,
  publish: [
    /^curl .*codecov|^(?!docker run).* --(scan|push|publish(?![ =]never)|upload)([ =]|$)|cypress .*--record( |$)/,
    /^wget .*--(post|method)|^curl (.* )?(-[dFT]|-X ?P\w+|--(data\S*|form|json|upload-file|request P\w+))[ =]/,
    /^(gh|aws|gcloud|az|kubectl|scp|ssh|rsync|vercel|netlify|wrangler|goreleaser|git (\S+ )*(push|commit|tag))( |$)/,
  ],
  install:
    /^(sudo(?! docker)|apt(-get)?|curl|wget|rustup(?! run)|corepack|go (mod (init|vendor)|work (init|use)|env -w)|uv (python pin|lock)|\S+ setup\.py develop|\S+ run (-\S+ \S+ )*pip3? install|(pre-commit|prek) install\S*|createdb|psql|mysql)( |$)|^((p?npm|bun|deno) ci|(yarn|bundle)( -\S+)*$)|docker[ -](compose .*\bup|run .*(-d|--detach))\b/,
  outside: [
    /^(sudo )?(docker|podman)\b(?!.* (push|login))|^(cross|pip-audit) |^(npx )?\S+( run| .=.*)? audit|^make vuln/,
    /^(go run \S*)?govulncheck|^cargo (deny(?!.* bans)|outdated|publish .*--dry-run)/,
    /^go test .*-exec[= ]\S*(dock|podman)/,
    /^(hatch|pdm) build|[tn]ox .*-[es] (build|packag(e|ing)|dist)$/,
  ],
  chore:
    /^(mkdir|cp|mv|rm|ln|chmod|touch|tar|unzip|git|sed|awk|find|xargs|tee|sleep|exit|test|\[|cargo (\+\S+ )?(update|generate-lockfile|clean|hack (--remove-dev-deps|generate-lockfile|update))|(.* )?coverage combine|go mod tidy|make (dist)?clean$)( |$)/,
  other: /^(grep|diff|cmp|jq) /,
  aside: [
    COMPARES_SPEED,
    /\bgo test(?=.* -bench[= ])(?=.* -run[= ])(?!.* -benchtime[= ]1x)|[tn]ox .*-[es] bench\w*$/,
    /\bcoverage (xml|html|json|lcov)|^(lcov|genhtml|gcovr?|grcov|go tool cover)\b|(nyc|c8|llvm-cov) report|^mvnw?( -\S+)* \S+:report/,
    /^(?!.*(install|check|build|clippy|lint|style|flake|mypy|fmt|format|spell|--\S*(skip|exclude|ignore|disable)|--no-(run|bench)|--test|pytest\S* (?!.*--benchmark-)|go test(?!.*-fuzz)))(.* -fuzz[= ]|(\S+ ){0,2}\S*\b(bench|h?fuzz))/,
  ],
  build:
    /^(mvnw?|gradlew?) .*(-DskipTests|test\.skip|-x test)|^cmake (?!.*(--target|-t) (test|check))|^meson setup|^(?!.*(doctest|install|sync|add ))(.*(sphinx-build|mkdocs build)|(make( -C \S+)?|just|.* run|yarn|pnpm|.*[tn]ox .*-[es]) (docs?|html)$)/,
  test: [
    /^meson test\b|^ninja (.* )?(?<!-C )test$/,
    /^mvnw?( -\S+)*$|^mvnw? (?!.* deploy)(.* )?(verify|install|package|test)\b|^gradlew? (?!.*publish(?!ToMavenLocal))(.* )?(build|check)( |$)|^make (.* )?check( |$)/i,
  ],
};

/** Tried on each word of a command's operands, or of a step's name, until one matches. */
const BY_WORD: Patterns = {
  install:
    /^((un)?install|i|rm|sync|restore|download|fetch|add|get|update|venv|deps|bootstrap|setup|ensure|create|start|migrate|config)$/,
  test: /^(\w*tests?|testing|r?specs?|phpunit|pest|jest|mocha|ava|tap|karma|gotestsum)$/,
  lint: /^(\w*(lint(er|ing)?|fmt|checks?)|format(ting)?|\w*style|pyflakes|ty|tidy|typ(es?|ing|os)|mypy|pyright|ruff|flake8|black|isort|clippy|vet|prettier|biome|xo|tsd|knip|zizmor|rubocop|standardrb|codespell|precommit|prek|phpstan|psalm|phpcs|credo|analy[sz]e|validate|verify)$/,
  build:
    /^(build|compile|configure|generate|assemble|tsc|tsup|tshy|rollup|webpack|babel|esbuild|unbuild|meson|ninja)$/,
};

/** These words say that a command tests, if no other word says what it does. */
const MAY_TEST = /\b(tox|nox|ci|cov|cover|coverage)\b|\brake$/;

/** The commands with their roles. `all` adds those of their scripts, each once, as scripts may call each other. */
export function callsOf(commands: ShellCommand[]): Record<"own" | "all", Call[]> {
  const seen = new Map<string, Call>();
  const follow = (command: ShellCommand): Call => {
    const key = JSON.stringify([command.cwds[0], ...command.words.map(({ text }) => text)]);
    const known = seen.get(key);
    if (known) return known;
    const call: Call = { ...command, role: "other" };
    seen.set(key, call);
    call.role = roleOf(command, scriptsOf(command).map(follow));
    return call;
  };
  return { own: commands.map(follow), all: [...seen.values()] };
}

export function startsKnownRunner({ words }: ShellCommand): boolean {
  const isRunner = (text: string) => RUNNERS.some(({ programs }) => programs.test(text));
  return words.some((_, at) => isRunner(textOf(words.slice(at))));
}

export function roleByWords(text: string): Role | undefined {
  const apart = text.replace(/([a-z])([A-Z])/g, "$1 $2").toLowerCase();
  // A script such as `update-docs` or `deps:check` installs nothing.
  const joined = apart.replace(
    /(pre)-(commit)|(set) (up)|\b(?:update|sync)[-_:]|\w+[-_:](?=check\b)/g,
    "$1$2$3$4",
  );
  const words = joined.split(/[^a-z\d]+/);
  return words.flatMap((word) => match(BY_WORD, word) ?? [])[0];
}

function operandsOf(command: ShellCommand): string[] {
  return command.words.flatMap((word, at) => {
    const isFlag = word.text.startsWith("-") || (at > 0 && word.text.includes("="));
    // `--profile release` names a kind of build, and `--features sync` a part.
    const isKind = NAMES_KIND.test(`${command.words[at - 1]?.text} ${word.text}`);
    const isFile = NOT_A_SCRIPT.test(word.text);
    return isFlag || isKind || isFile ? [] : nameOf([word]);
  });
}

function roleOf(command: ShellCommand, scripts: Call[]): Role {
  const text = textOf(command.words);
  const operands = operandsOf(command);
  const named = roleByWords(operands.join(" "));
  // The operands of a test runner name tests, whatever those are about.
  const onlyTests = startsKnownRunner(command) && !TAKES_GOALS.test(text);
  const sends = (word: string) => PUBLISHING_WORD.test(word) || SENDS_REPORT.test(word);
  const publishes = !onlyTests && !BUILDS_FOLDER.test(text) && operands.some(sends);
  if (publishes && DRY_RUN.test(text)) return "outside";
  if (text.startsWith("sudo ") && named === "test") return "outside";
  const own =
    match(BY_COMMAND, text.replace(/^test\b/, command.words[0]?.text ?? "")) ??
    (publishes && named !== "install" ? "publish" : named) ??
    (startsKnownRunner(command) ? "test" : undefined);
  if (own === "print" || own === "state") return own;
  if (publishes && TAKES_GOALS.test(text)) return "publish";

  const inners = scripts.map(({ role }) => role);
  const inner = firstOf(inners);
  if (inners.length === 1 && inner === "outside") return inner;
  // The sandbox can neither fetch a toolchain nor keep the choice of one.
  const needsRust = scripts.some(({ words }) => CHANGES_RUST.test(textOf(words)));
  if (needsRust && inner !== "publish" && /test|lint/.test(`${own} ${inner}`)) return "outside";
  if (inner === "diff" && own === "lint") return inner;
  const mayTest = own === "build" || own === "lint" || /fuzz/.test(text);
  if (inner === "publish" || (inner === "test" && mayTest)) return inner;
  // A script that installs a tool and goes on to use it is no install.
  const last = inners.findLast((it) => !/chore|state|print/.test(it));
  if (!own && inner === "install" && last === "other") return last;
  if (own || !/aside|other|chore|state|print/.test(inner)) return own ?? inner;
  return MAY_TEST.test(text) ? "test" : firstOf([inner, "other"]);
}

function match(table: Patterns, text: string): Role | undefined {
  const roles = Object.keys(table) as Role[];
  return roles.find((role) => [table[role]].flat().some((pattern) => pattern?.test(text)));
}

export function firstOf(roles: Role[]): Role {
  return ROLES.find((role) => roles.includes(role)) ?? "print";
}
