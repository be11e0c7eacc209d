/** Rewrites a step's script so that it judges a patch in the proof. */
import { join, relative } from "node:path";
import { parse } from "unbash";
import { isFile } from "../../util/disk.js";
import { oneLine, shellWord } from "../../util/text.js";
import { needsSecret } from "./expressions.js";
import { withChainsSplit } from "./shell/chains.js";
import type { Script } from "./shell/statements.js";

/** A container's steps run as root. On the runner these commands need sudo. */
const NEEDS_ROOT =
  /(?<=^ *|&& )(?=(\w+=\S+ )*(apt(-get)?|dpkg|add-apt-repository|update-alternatives|make install)\b|(\.\/\S+|ln|cp|mv|tar) [^&|\n]*[ =]\/(usr|opt|etc)\/)(?=\S)/gm;
/** Only a run knows these values, but any other serves as well. */
const CORE_COUNT =
  /(?<= (?:-j ?|--(?:jobs|parallel)[ =]))\$\{\{.*?\}\}|\$\{\{ *steps\.[\w.-]*(?:cpu|cores|nproc)[\w.-]* *\}\}/g;
/** Benchmarks that run beside the tests take minutes, and judge nothing. */
const GO_BENCHMARKS =
  /(?<=\bgo test(?!.* -(?:run|benchtime[= ]1x)).*) -bench(?:mem|(?:time)?[= ]\S+)/g;

const INSTALLS_HERE =
  /(?<=\b(?:pip[3x]?|uv tool) install (?:[^\s&;|]+ )*)(?<!(?:-e|--editable) )(?=["']?\.(?:[[\s"']|$))/g;
/** Another job may have built the wheel, and no patch would reach it. */
const INSTALLS_WHEEL =
  /(?<=\bpip3? install (?:[^\s&;|]+ )*)"?(?:\$\((?:ls|find|echo) [^)]*\.whl[^)]*\)|(?:\.\/)?(?:dist|wheelhouse|target\/wheels)\/[^\s"[]+)"?(\[[\w,-]+\])?"?/g;
const FINDS_WHEEL =
  /(?<=\bpip3? install )(?:-\S+ )*(?:--find-links|-f)[= ](?:\.\/)?dist\/? (?:-\S+ )*[\w-]+$/gm;
const PREBUILT_PACKAGE =
  /\s(--installpkg[= ]("[^"]*"|\$\([^)]*\)|`[^`]*`|\S+)|--skip-pkg-install)/g;
const REPLACES_SOURCES = /^(tar \S+ dist\/.*|rm -rf? src\b.*)$/gm;
const GUARD = /^(\[\[? [^\n]*? \]\]?|test [^&|\n]*) && (?!\[|test )([^|#{(\\\n][^|#\\\n]*)$/gm;
const PYTHON_BUILD =
  /^(python\S* -I?m|pipx run) build( -[sw]| --sdist| --wheel| --outdir dist\/?| \.|( --config-setting=\S+))*$/gm;
/** These goals of Maven and Gradle only send what the earlier ones found. */
const UPLOADING_GOAL =
  /(?<=\b(?:mvnw?|gradlew?) (?:.* )?(?:verify|test|package|install|check|build)\b.*) (?:[\w.:-]+:)?(?:sonar(?:qube)?|coveralls(?::report|Jacoco)?)(?= |$)/gm;
/** A check is the same without these flags, which send a report or ask the network. */
const ONLINE_FLAG =
  /(?<=\b(?:mvnw?|gradlew?|cypress)\b(?:.|\\\n)*) (?:--scan|-Dscan|--refresh-dependencies|--record|-Dsonar\.[\w.]+=(?:\$\{\{.*?\}\}|\S)+)(?=\s|$)/g;
const PIPX_RUN = /^pipx run ([\w-]+)(?= )(?<! -\S*|build)/gm;
const GO_RUN = /^go run (\S+\/(?!v\d+@)([\w-]+)(?:\/v\d+)?@\S+)/gm;
const SEVERAL_TARGETS = /^((?:\w+=\S+ )*make)((?: \w[\w-]*){2,})$/gm;
const NAMED_PROGRAM = /^\$\{?(\w+)\}?(?= )/gm;
const REMOVES_FOLDER = /^rm -[rRf]+ (\S+)$/gm;
/** A later step would judge by the file. */
const SAVED_DIFF = /^git diff(?=( -[\w-]+)* *(\| *tee|>) *[\w.-]+$)/gm;

/** What a script must say so that it judges the patch, and no copy that was made before it. */
const FOR_PROOF: [RegExp, string][] = [
  [GO_BENCHMARKS, ""],
  [PREBUILT_PACKAGE, ""],
  [REPLACES_SOURCES, ""],
  [UPLOADING_GOAL, ""],
  [ONLINE_FLAG, ""],
  [SAVED_DIFF, "$& --exit-code"],
  [CORE_COUNT, "$(nproc)"],
  [INSTALLS_WHEEL, ".$1"],
  [FINDS_WHEEL, "."],
  [INSTALLS_HERE, "-e "],
  [/\bcargo package(?!.*--allow-dirty)/g, "$& --allow-dirty"],
  // A test that guards the rest of its line is no check.
  [GUARD, "if $1; then $2; fi"],
  // These would ask the index at each run.
  [PYTHON_BUILD, "pip install uv\nuv build$3"],
  [PIPX_RUN, "pipx install $1\n$1"],
  [GO_RUN, "go install $1\n$2"],
];

export function forProof(run: string, env: Script["env"], asRoot: boolean, cwd: string): string {
  const isFixed = (name: string) => /^\w+$/.test(env[name] ?? "") && !run.includes(`${name}=`);
  const spelled = run
    .replace(NAMED_PROGRAM, (it, name) => (isFixed(name) ? `${env[name]}` : it))
    .replace(SEVERAL_TARGETS, (_, make, all) => make + all.replace(/(?!^) /g, `\n${make} `));
  return FOR_PROOF.reduce((text, rule) => text.replace(...rule), withChainsSplit(spelled, cwd))
    .replace(REMOVES_FOLDER, (line, name) => (isFile(join(cwd, name, "__init__.py")) ? "" : line))
    .replace(/\$\{\{.*?\}\}/gs, (it) => (needsSecret(it) ? "$A_SECRET" : "$UNKNOWN"))
    .replace(NEEDS_ROOT, asRoot ? "sudo " : "");
}

/** The line of `script` that was rewritten to give `text`, quoted. */
export function originalOf(
  text: string,
  script: string,
  rewritten: (line: string) => string,
): string | undefined {
  // A statement may be a part of a line, or hold several.
  const matches = (it: string) =>
    it === text || (!script.includes(text) && (it.includes(text) || text.includes(it)));
  const gives = (line: string) =>
    (rewritten(line).match(/.+/g) ?? []).some((it) => it !== line && matches(it));
  const line = script.match(/\S.*/g)?.find(gives);
  return line && quoted(line);
}

export function quoted(command: string): string {
  const written = command.replaceAll("\\\n", "");
  return `\`${oneLine(written.replaceAll("\n", "; "), 70)}\``;
}

/** The variables that only a runner sets, with what stands for each in the proof. */
const STAND_INS = {
  GITHUB_WORKSPACE: "$(git rev-parse --show-toplevel)",
  RUNNER_TEMP: "$(dirname $(mktemp -u))",
  GITHUB_STEP_SUMMARY: "/dev/null",
  GITHUB_OUTPUT: "/dev/null",
};

const CONTINUATION = /\s*\\\n\s*|(?<=\||&&)\s*\n\s*/g;
const COMMENT = /(^|\s)#.*\n/;

/** Joins continued lines, unless a line ends within a word, a here-document or a comment. */
function unwrapped(script: string): string {
  let breaksInWord = false;
  // The parser's nodes show their words only as they are serialised.
  JSON.stringify(parse(script), (key, value) => {
    breaksInWord ||= key === "text" && value.includes("\n");
    return value;
  });
  return breaksInWord || COMMENT.test(script) ? script : script.replace(CONTINUATION, " ");
}

/** One line for the action's `prove` or `setup`, which starts in the folder `prefix`. */
export function asLine(item: Script, env: [string, string][], prefix: string): string {
  const value = (text: string) =>
    shellWord(text).replace(/\$(GITHUB_WORKSPACE|RUNNER_TEMP)/g, `'"$&"'`);
  const variables = env.map(([name, text]) => `${name}=${value(text)}`).join(" ");
  const folder = relative(join("/", prefix), join("/", item.folder));
  const parts = [variables && `export ${variables}`, folder && `cd ${shellWord(folder)}`]
    .concat(item.state, item.text)
    .filter(Boolean)
    .map(unwrapped);
  const standIns = Object.entries(STAND_INS).filter(([name]) => parts.join().includes(name));
  const all = [...standIns.map(([name, text]) => `${name}=${text}`), ...parts];
  // After `&&`, an `||` would also hide a failure of what came before it.
  const line = all.join(/\|\||\n/.test(all.join()) ? "; " : " && ");
  const escaped = line.replace(/[\\']/g, "\\$&").replaceAll("\n", "\\n");
  return line.includes("\n") ? `eval $'${escaped}'` : line;
}
