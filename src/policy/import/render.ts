import { Document, isMap, isScalar, visit } from "yaml";
import { groupBy } from "../../util/group-by.js";
import type { DraftRule, PolicyDraft } from "./draft.js";
import { DIFFERENCES } from "./draft.js";

const READ_ONLY_SET =
  "The inspect preset stands in for the read-only commands that Claude Code allows without a rule.";

/** Characters that an older YAML reader, a terminal or a runner takes for a line end or a command. */
const UNSAFE = /[^\P{Cc}\n]|[\u2028\u2029\ufeff\ufffe\uffff]|#(?=#\[)/gu;

export function render(draft: PolicyDraft, remarks: string[]): string {
  const document = new Document(
    {
      version: 1,
      extends: ["inspect"],
      allow: entries(draft.allow),
      deny: entries(draft.deny),
      network: draft.network.size > 0 ? [...draft.network] : undefined,
      sandbox: draft.needsSandbox ? "required" : undefined,
      hooks: draft.hooks.size > 0 ? draft.hooks : undefined,
      mcp: draft.mcp.size > 0 ? draft.mcp : undefined,
    },
    { aliasDuplicateObjects: false, compat: "yaml-1.1" },
  );
  visit(document, {
    Scalar(_, scalar) {
      const text = String(scalar.value);
      if (escaped(text) !== text || /^\s*::/m.test(text)) scalar.type = "QUOTE_DOUBLE";
    },
    Seq(_, list) {
      list.flow = list.items.every(isScalar) && list.items.join(", ").length < 60;
    },
  });
  for (const { key } of isMap(document.contents) ? document.contents.items.slice(2) : []) {
    if (isScalar(key)) key.spaceBefore = true;
  }
  const sections = draft.sections.size > 0 ? `, with its ${[...draft.sections].join(" and ")}` : "";
  const comments = [`Imported from Claude Code${sections}.`, ...remarks];
  const body = escaped(
    document.toString({ lineWidth: 0, flowCollectionPadding: false, doubleQuotedAsJSON: true }),
  );
  return `${comments.map((line) => `# ${line}\n`).join("")}${body}`;
}

/** Lines that are safe in a comment. Subjects with one explanation share it. */
export function remarksOn({ notes }: PolicyDraft): string[] {
  const sorted = DIFFERENCES.flatMap((each) =>
    notes.filter(({ difference }) => difference === each),
  );
  const lines = [...groupBy(sorted, ({ difference, why }) => `${difference}: ${why}`)].flatMap(
    ([heading, same]) => [heading, ...new Set(same.map(({ subject }) => `  - ${subject}`))],
  );
  return [READ_ONLY_SET, ...lines.map((line) => escaped(line).replaceAll("\n", "\\n"))];
}

function escaped(text: string): string {
  return text.replace(UNSAFE, (found) => `\\u${found.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** Rules that differ only in their pattern share an entry, and so can share a call's grants. */
function entries(rules: DraftRule[]): object[] | undefined {
  if (rules.length === 0) return undefined;
  const groups = groupBy(rules, ({ kind, options }) => JSON.stringify([kind, options]));
  return [...groups.values()].map((same) => {
    const [{ kind, pattern, options }] = same;
    const patterns = [...new Set(same.map((rule) => rule.pattern))];
    return { [kind]: patterns.length === 1 ? pattern : patterns, ...options };
  });
}
