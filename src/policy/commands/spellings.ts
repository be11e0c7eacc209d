/** Other ways to write the commands of a language preset, which lists only the plain ones. */
import { literal, type Word } from "../shell/line.js";

/** Rewrites the start of a command. Each word there is followed by one space. */
type Rewrite = readonly [from: RegExp, to: string];

const MAX_WORDS = 16;
const MAX_SPELLINGS = 64;

/** Drops one option, with its value if it takes one, that stands right after `start`. */
function option(start: string, flags: string, valued?: string): Rewrite {
  const withValue = valued ? `|(?:${valued})[ =]\\S+` : "";
  return [new RegExp(`^(${start}) (?:${flags}${withValue}) (?=\\S)`), "$1 "];
}

const VENV = String.raw`(?:\S*/)?\.?venv/bin/`;

const REWRITES: Readonly<Record<string, readonly Rewrite[]>> = {
  node: [
    option(
      "(?:npm|pnpm|yarn|bun)(?: run| exec)?",
      "-s|--silent|-r|--recursive|-ws|--workspaces|--if-present|--parallel|--stream|--offline",
      "--workspace|-F|--filter|-C|--dir|--prefix|--cwd",
    ),
    option("npm(?: run| exec)?", "--no", "-w"),
    option("pnpm", "-w|--workspace-root"),
    option("yarn", String.raw`workspace \S+|workspaces(?: foreach(?: -[Aptv]+| --all)*)?(?= run )`),
    option("npx", "--no-install|--no|-y|--yes|--offline|--", "-w|--workspace"),
    [/^npm (?:t|tst|test) /, "npm run test "],
    [/^(?:npm run-script|(?:pnpm|yarn|bun) run) /, "npm run "],
    [/^(?:pnpm|yarn|bun) (?!run |exec )(?=\w)/, "npm run "],
    [/^pnpm t /, "npm run test "],
    [/^(?:npm|pnpm) (?:ls|list) /, "npm ls "],
    [/^(?:(?:npm|pnpm|yarn) exec|(?:yarn|bun) run|bun x|bunx|pnpm|yarn) (?=\S)/, "npx "],
    [/^(?:\S*node_modules\/\.bin\/)?(?!(?:npx|npm|pnpm|yarn|bunx?) )(?=[\w-]+ )/, "npx "],
  ],
  python: [
    option(
      "uv run",
      "-q|--quiet|--frozen|--locked|--no-sync|--offline|--active|--dev|--all-extras|--",
      "--extra|--group|--package|--project|--directory",
    ),
    option("python", "-[uBOIsbq]+|-W\\S+", "-W|-X"),
    [/^(?:uv|poetry|pipenv|pdm|hatch) run (?=[\w.])/, ""],
    [/^(?:uv run|python) -m (?=\w)/, ""],
    [/^uv run -m /, "python -m "],
    [new RegExp(`^${VENV}(?=\\w)`), ""],
    [new RegExp(`^(?:source|\\.) ${VENV}activate `), "source .venv/bin/activate "],
    [/^(python|pip)3(?:\.\d+)? /, "$1 "],
    [/^uv pip /, "pip "],
    [/^py\.test /, "pytest "],
  ],
  go: [[/^go -C[ =]\S+ /, "go "]],
  rust: [
    option("cargo", String.raw`\+\S+|-q|--quiet|-v+|--offline|--locked|--frozen`, "--color"),
    [/^cargo t /, "cargo test "],
    [/^cargo b /, "cargo build "],
    [/^cargo c /, "cargo check "],
    [/^cargo d /, "cargo doc "],
  ],
  java: [
    [/^\.\/(mvn|gradle)w /, "$1 "],
    option(
      "mvn",
      "clean|-[qBoeU]|-ntp|-am|-fae|--(?:quiet|batch-mode|offline|no-transfer-progress)|-[DP]\\S+",
      "-pl|-P|-f|-T",
    ),
    option(
      "gradle",
      "clean|-[qi]|--(?:quiet|info|offline|no-daemon|stacktrace|continue)|-[DP]\\S+",
      "-p|--console",
    ),
    [/^gradle [\w:-]*:(?=\w+ )/, "gradle "],
  ],
  ruby: [[/^(?:bundle exec |(?:\.\/)?bin\/)(?=\w)/, ""]],
};

export const LANGUAGES: readonly string[] = Object.keys(REWRITES);

/** The words themselves, then their other spellings. None is reached through one that `keep` refuses. */
export function spellingsOf(
  words: readonly Word[],
  languages: readonly string[],
  keep: (spelling: readonly Word[]) => boolean = () => true,
): (readonly Word[])[] {
  const end = words.findIndex(
    ({ kind, text }, at) => at === MAX_WORDS || kind !== "literal" || !/^\S+$/.test(text),
  );
  const head = end < 0 ? words : words.slice(0, end);
  const rewrites = languages.flatMap((name) => REWRITES[name] ?? []);
  const starts = new Set([head.map(({ text }) => `${text} `).join("")]);
  const spellings = [words];
  for (const start of starts) {
    for (const [from, to] of rewrites) {
      const next = start.replace(from, to);
      if (starts.has(next) || starts.size > MAX_SPELLINGS) continue;
      const spelling = [...next.trimEnd().split(" ").map(literal), ...words.slice(head.length)];
      if (!keep(spelling)) continue;
      starts.add(next);
      spellings.push(spelling);
    }
  }
  return spellings;
}
