import { oneLine } from "../util/text.js";
import { protections } from "./paths/protections.js";
import {
  KINDS,
  type Policy,
  type Rule,
  type RuleKind,
  type RuleSet,
  trustsSandbox,
} from "./policy.js";
import { describeParameters } from "./tool-rules.js";

const MAX_LINE = 600;

/** These presets have too many `run` rules to list on every turn. */
const SUMMARIES: Readonly<Record<string, string>> = {
  inspect: "read-only commands (ls, cat, grep, find, sed -n, git diff…)",
  node: "npm/pnpm/yarn test and run build|lint|typecheck, npx tsc|eslint|prettier|vitest|jest",
  python: "pytest, ruff, mypy, black (also by python -m or uv run)",
  go: "go build|test|vet|fmt, gofmt, golangci-lint run",
  rust: "cargo build|check|test|clippy|fmt",
  java: "mvn|gradle compile, test and check (also by their wrappers)",
  ruby: "rspec, rake test, rubocop (also by bundle exec)",
  deno: "deno test|check|lint|fmt, deno task test|lint|check|build",
  dotnet: "dotnet build|test|format",
  cmake: "cmake -B|-S|--preset|--build, ctest, clang-format, clang-tidy",
  files: "rm, mv, cp, mkdir, touch, tee, chmod, sed -i, git restore|rm|mv on writable files",
  github: "gh pr|issue|run view|list, gh pr diff|checks",
  "git-commit": "git add|commit|branch|switch -c",
};

const PROTECT_CI = "CI config, CODEOWNERS, git hooks, AGENTS.md, CLAUDE.md, .claude, .agents";

/** For the model and for `/permissions`. Its length is bounded, however many rules there are. */
export function describePolicy(policy: Policy): string {
  const lines = [
    ...describeRules(policy),
    listed("Network", policy.settings.network),
    "All else is denied. Every command and redirect in a Bash call must be allowed.",
  ];
  for (let { ceiling } = policy; ceiling; { ceiling } = ceiling) {
    lines.push("A call must also pass this ceiling:", ...describeRules(ceiling));
  }
  return lines.filter((line) => line !== "").join("\n");
}

function describeRules(policy: Policy): string[] {
  const { allow, deny, scratch, presets } = policy;
  const trusting = trustsSandbox(policy);
  const temporary = policy.settings.sandbox === "required" ? "/tmp" : "$TMPDIR";
  const own = (rules: readonly Rule[]) => rules.filter(({ entry }) => !entry.preset);
  const allowed: Record<RuleKind, string[]> = {
    read: ofKind(allow, "read").map(describeRule),
    write: [
      ...[...ofKind(allow, "write"), ...own(scratch)].map(describeRule),
      ...(trusting ? [`${temporary} (no part of your changes)`] : []),
    ],
    run: [
      ...(trusting ? ["any command"] : []),
      // Where any command is allowed, only a preset with a grant tells the model more.
      ...presets.flatMap(({ name }) =>
        trusting && name !== "github" ? [] : (SUMMARIES[name] ?? []),
      ),
      ...own(allow.run).map(describeRule),
    ],
    tool: allow.tool.map(describeRule),
    fetch: allow.fetch.map(describeRule),
  };
  const builtIn = protections(policy.root, policy.unprotect).filter(
    ({ kind }) => allowed[kind].length > 0,
  );
  // A long list is cut at its end, and the model must know what ends the run.
  const denied = (kind: RuleKind) => [
    ...ofKind(deny, kind)
      .sort((a, b) => Number(b.entry.stop ?? false) - Number(a.entry.stop ?? false))
      .map((rule) => (rule.entry.preset === "protect-ci" ? PROTECT_CI : describeRule(rule))),
    ...builtIn.filter((rule) => rule.kind === kind).map(({ text }) => text),
  ];
  return [
    ...KINDS.map((kind) => listed(`Allowed ${kind}`, allowed[kind])),
    ...KINDS.map((kind) => listed(`Denied ${kind}`, denied(kind))),
  ];
}

function ofKind({ paths, run, tool, fetch }: RuleSet, kind: RuleKind): Rule[] {
  return [...paths, ...run, ...tool, ...fetch].filter((rule) => rule.kind === kind);
}

function describeRule({ text, pattern, except, entry }: Rule): string {
  const remarks = [
    (pattern as { exact?: boolean }).exact ? "exactly" : "",
    except.length > 0 ? `except ${except.map((each) => each.text).join(", ")}` : "",
    entry.with ? `with ${describeParameters(entry)}` : "",
    entry.stop ? "ends the run" : "",
  ].filter((remark) => remark !== "");
  return oneLine(remarks.length > 0 ? `${text} (${remarks.join("; ")})` : text, 200);
}

function listed(title: string, items: readonly string[]): string {
  if (items.length === 0) return "";
  const distinct = [...new Set(items)];
  let room = MAX_LINE;
  const shown = distinct.filter((item) => {
    room -= item.length + 2;
    return room >= 0;
  });
  const more = distinct.length - shown.length;
  return `${title}: ${shown.join("; ")}${more > 0 ? `; and ${more} more` : ""}`;
}
