/** Which assignments need no rule, and which make bash run text. */
import type { Word } from "./line.js";

const HARMLESS =
  /^(CI|FORCE_COLOR|NO_COLOR|CLICOLOR(_FORCE)?|COLUMNS|LINES|TERM|TZ|LANG|LC_[A-Z]+|DEBUG|NODE_ENV|NODE_NO_WARNINGS|PYTHON(UNBUFFERED|DONTWRITEBYTECODE|IOENCODING|HASHSEED|UTF8)|RUST_(BACKTRACE|LOG)|CARGO_TERM_COLOR|CGO_ENABLED|GOOS|GOARCH)=(?!\/|.*\.\.)[\w.,:*@+=/-]*$|^(GIT_|GH_)?PAGER=(cat)?$/;

/** A variable of the line's own, as in `for file in`. Programs read few names in lower case. */
const LOCAL = /^(?!npm_|.*_proxy=)([a-z_][a-z\d_]*|[A-Z])=/;

const EVALUATED =
  /^(PS[0-4]|PROMPT_COMMAND|ENV|BASH\w*|SHELLOPTS|S?RANDOM|SECONDS|OPTIND|HISTCMD|IFS)=/;

/** `exported`: a program gets it, which holds for a prefix, `env` and `export`. */
export function isHarmless(assignment: Word, exported: boolean): boolean {
  if (assignment.kind === "literal" && HARMLESS.test(assignment.text)) return true;
  return !exported && LOCAL.test(assignment.text);
}

export function isEvaluated(assignment: Word): boolean {
  return EVALUATED.test(assignment.text);
}

export function isAssignment(word: Word): boolean {
  return word.kind !== "many" && /^[A-Za-z_]\w*=/.test(word.shape[0] ?? "");
}

export function assignment(name: string, value: Word): Word {
  const [start = "", ...rest] = value.shape;
  const kind = value.kind === "literal" ? "literal" : "one";
  return { kind, text: `${name}=${value.text}`, shape: [`${name}=${start}`, ...rest] };
}
