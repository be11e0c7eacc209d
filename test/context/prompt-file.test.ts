import { expect, test } from "vitest";
import { parsePromptFile } from "../../src/context/prompt-file.js";

test.each([
  ["description: Plain", "Plain"],
  ['description: "Quoted: \\"yes\\""', 'Quoted: "yes"'],
  ["description: >-\n  Folded\n\n  text\nname: x", "Folded text"],
  ["description:\n  On the\n  next lines", "On the next lines"],
  ["description: Use when: the build fails", "Use when: the build fails"],
  ["description: [beta] Ship it", "[beta] Ship it"],
  ["description: *Very* good", "*Very* good"],
  ["argument-hint: [pr] [who]\nDescription: 2024", "2024"],
  ["description: A\nwhen_to_use: B", "A B"],
  ["description:\nname: x", "Title"],
  ["metadata:\n  description: inner", "Title"],
])("front matter %j describes it as %j", (frontMatter, description) => {
  const file = parsePromptFile("x", `---\n${frontMatter}\n---\n# Title\nBody`);
  expect(file.description).toBe(description);
  expect(file.expand("")).toBe("# Title\nBody");
});

test.each([
  ["Fix $ARGUMENTS.", "$& $1 $ARGUMENTS", "Fix $& $1 $ARGUMENTS."],
  ["Fix $ARGUMENTS.", "", "Fix ."],
  ["$1 to $2", `"a b" it's`, "a b to it's"],
  ["$0 to $1", "a b", "a to b"],
  ["$ARGUMENTS[1] $ARGUMENTS[0]", "a b", "b a"],
  ["$1 costs $100, $1.50 or $0.10", "tea", "tea costs $100, $1.50 or $0.10"],
  ["awk '{print $2}'", "", "awk '{print $2}'"],
  ["Fix $1", "12 but keep 'the API'\n  as is", "Fix 12\n\nARGUMENTS: but keep 'the API'\n  as is"],
  ["awk -v n=$1 'NR==n {print $1}' $2", "a b", "awk -v n=a 'NR==n {print $1}' b"],
  ["Fix $2", "a b", "Fix b\n\nARGUMENTS: a"],
  ["Fix $1: $ARGUMENTS", "a b", "Fix a: a b"],
  ["See $1.\n```\ndirname $0\n```", "a", "See a.\n```\ndirname $0\n```"],
  ["```\nawk -F: '{print $0, $1}' $1\n```", "a", "```\nawk -F: '{print $0, $1}' a\n```"],
  ["```\ndiff $0 $1\n```", "a b", "```\ndiff a b\n```"],
  ["Review.", "src", "Review.\n\nARGUMENTS: src"],
  ["Status: !`git status`", "", "Status: !`git status`"],
  ["---\nA rule, not front matter", "", "---\nA rule, not front matter"],
])("%j with %j is %j", (body, args, prompt) => {
  expect(parsePromptFile("x", body).expand(args)).toBe(prompt);
});

test.each([
  ["Fix $issue on $branch.", "7", "Fix 7 on ."],
  ["$issue-fix, $issues, \\$issue, $HOME", "7", "7-fix, $issues, $issue, $HOME"],
  ["$1 is $issue", "$branch b", "$branch is $branch\n\nARGUMENTS: b"],
  ["${CLAUDE_PROJECT_DIR} ${CLAUDE_OTHER}", "7", "/w/$1 ${CLAUDE_OTHER}\n\nARGUMENTS: 7"],
])("with named arguments, %j with %j is %j", (body, args, prompt) => {
  const text = `---\narguments: issue branch\n---\n${body}`;
  const file = parsePromptFile("x", text, undefined, { CLAUDE_PROJECT_DIR: "/w/$1" });
  expect(file.expand(args)).toBe(prompt);
});

test("a skill tells where its files are", () => {
  const skill = parsePromptFile("pdf", "Run ${CLAUDE_SKILL_DIR}/fill.py", ".agents/skills/pdf");
  expect(skill.expand("")).toBe(
    "The files of this skill are in .agents/skills/pdf/.\n\nRun .agents/skills/pdf/fill.py",
  );
});
