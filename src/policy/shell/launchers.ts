/** Programs that start a command by a syntax of their own. Each needs its own allow. */
import { isKnown, literal, nameOf, type Word } from "./line.js";

const MAX_LAUNCHER_WORDS = 500;

const LAUNCHERS =
  /^(sudo|doas|su|runuser|setsid|watch|flock|ionice|chrt|taskset|[sl]trace|unshare|nsenter|chroot|busybox|parallel|script|xvfb-run|npx|bunx|uvx|pipx|corepack|cross-env|dotenv)( |$)|^(uv|poetry|pipenv|pdm|hatch|conda|npm|pnpm|yarn|bundle|mise) (run|exec|dlx|x)$|^python[\d.]* -m$/;
const INTERPRETERS = /^((ba|da|z|k)?sh|source|\.|node|python[\d.]*|ruby|perl)$/;

/** Every command that a launcher might start. Only denies are matched against these guesses. */
export function launchedBy(words: readonly Word[]): (readonly Word[])[] {
  const name = nameOf(words);
  // Git keeps each subcommand as a program too.
  if (name.startsWith("git-")) return [[literal("git"), literal(name.slice(4)), ...words.slice(1)]];
  if (!(name === "git" && gitLaunches(words)) && !ownWords(words)) {
    const script = words.findIndex(({ text }, at) => at > 0 && /^(?!-)\S*[./]\S*$/.test(text));
    return script > 0 && INTERPRETERS.test(name) ? [words.slice(script)] : [];
  }
  const split = (word: Word) =>
    word.kind === "literal" ? word.text.split(/[\s;&|()`'"=!]+/).map(literal) : [word];
  const all = words.flatMap(split).slice(0, MAX_LAUNCHER_WORDS);
  return all.map((_, index) => all.slice(index));
}

function gitLaunches(words: readonly Word[]): boolean {
  const has = (test: RegExp) => words.some(({ text }) => test.test(text));
  return (
    has(/^alias\./i) ||
    (has(/^rebase$/) && has(/^(-[a-z]*x|--ex)/)) ||
    (has(/^bisect$/) && has(/^run$/)) ||
    (has(/^submodule$/) && has(/^foreach$/))
  );
}

export function launchesComputed(words: readonly Word[]): boolean {
  const own = ownWords(words);
  if (!own) return false;
  const rest = words.slice(own.split(" ").length);
  const first = rest.find(({ text }) => !text.startsWith("-"));
  return first !== undefined && !isKnown(first);
}

function ownWords(words: readonly Word[]): string | undefined {
  return LAUNCHERS.exec(`${nameOf(words)} ${words[1]?.text ?? ""}`)?.[0].trim();
}
