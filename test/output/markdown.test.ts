import fc from "fast-check";
import { expect, test } from "vitest";
import { inertJson, inertText } from "../../src/output/inert.js";
import { fit, plainLine, prose } from "../../src/output/markdown.js";
import { runSummary } from "../../src/output/summary.js";
import { share } from "../support/runs.js";
import { LIVE_COMMAND, liveParts, render, resultFullOf } from "./support.js";

const PIECES = [
  ...["`", "``", "```", "~~~", "\n", "\n\n", "\r", " ", "    ", "\t", "\\", "|", "a", "1.", "-"],
  ...["<b>", "<!--", "[x]", "(y)", "![", "]: ", "https://example.com", "@me", "#1", "&#64;"],
  ...["*", "_", "#", "=", ">", ":", "::", "##[", "[", "\u001b[0m", "\u0000", "\u2028"],
  ...["|a|\n|-|\n", "- [ ] ", "> ", "**", "~~", "[^1]", "[^1]: ", "](", ")", "<", "@", "1", "www."],
];
const tricky = fc
  .array(fc.constantFrom(...PIECES), { maxLength: 14, size: "max" })
  .map((all) => all.join(""));
const forAll = (check, numRuns = 200) =>
  fc.assert(fc.property(tricky, check), { seed: 1, numRuns: share(numRuns) });

test("no text keeps a mention, a reference, HTML, an image or a link", () => {
  forAll((text) => {
    expect(liveParts(prose(text))).toEqual([]);
  }, 1500);
});

test("no text is live anywhere in a summary, or swallows what follows it", () => {
  forAll((text) => {
    const run = { ...resultFullOf(text), repo_prefix: "", warnings: [{ message: text }] };
    const markdown = inertText(runSummary(run).join("\n\n"));
    expect(liveParts(markdown)).toEqual([]);
    expect(render(markdown)).toContain("<h3>Output</h3>");
    expect(markdown).not.toMatch(LIVE_COMMAND);
  });
});

test("JSON holds no live command and keeps its value", () => {
  forAll((text) => {
    expect(inertJson([text], 2)).not.toMatch(LIVE_COMMAND);
    expect(JSON.parse(inertJson([text]))).toEqual([text]);
  });
});

test("an ordinary answer keeps its form", () => {
  const answer = [
    "## Result",
    "- **one** in `a<b>`\n- *two*, ~~three~~, [code](https://github.com/acme/app/blob/main/a.ts)",
    "1. Try:\n\n   ```py\n   if a:\n       b()\n   ```",
    "| a | b |\n| - | -: |\n| `x\\|y` | my_file |",
    "> Quoted, at https://github.com/acme/app",
  ].join("\n\n");
  expect(render(prose(answer))).toBe(render(answer));
});

test.each([
  ["Thanks (@org/all).", "Thanks (`@org/all`)."],
  ["Closes #12, fixes acme/app#3 and GH-4", "Closes `#12`, fixes `acme/app#3` and `GH-4`"],
  ["Fixes https://github.com/acme/app/issues/12", "Fixes `https://github.com/acme/app/issues/12`"],
  ["Fixes [it](https://github.com/a/b/%70ull/1)", "Fixes it (`https://github.com/a/b/%70ull/1`)"],
  ["![chart][1]\n\n[1]: https://github.com/x.png", "chart (`https://github.com/x.png`)"],
  ["[a](https://github.com.example.com)", "a (`https://github.com.example.com`)"],
  ["[a](https://github.com@example.com)", "a (`https://github.com@example.com`)"],
  ["[a](http://github.com) [b](//example.com)", "a (`http://github.com`) b (`//example.com`)"],
  ["A List<T> costs $5 or $6", "A List`<T>` costs \\$5 or \\$6"],
  ["```suggestion\nx\n```\n```mermaid\ny\n```", "```\nx\n```\n\n```\ny\n```"],
  ["Done\n/merge", "Done\n\\/merge"],
])("%j is posted as %j", (text, posted) => {
  expect(prose(text)).toBe(posted);
});

test("a host that is allowed keeps its links", () => {
  const links = "[a](https://docs.example.com/) [b](https://example.org/)";
  expect(prose(links, ["*.example.com"])).toBe(
    "[a](https://docs.example.com/) b (`https://example.org/`)",
  );
});

test("a text that nests without end is shown as code", () => {
  expect(prose(`${">".repeat(500)} @me`)).toMatch(/^```\n>+ @me\n```$/);
});

test.each([
  [
    "# Summary\n\nFixed **`a.ts`** for @me, closes #1 [skip ci]. More.",
    "Fixed `a.ts` for `@me,` closes (skip ci)",
  ],
  ["fix(deps): bump `@types/node` to 22.1.0", "fix(deps): bump `@types/node` to 22.1.0"],
  ["Check a[0] < b in __init__ of List<T>", "Check a[0] < b in __init__ of List<T>"],
  ["Fixes `#12` and ``@me, see https://a.example", "Fixes and `@me,` see"],
  ["fix(sum): keep large values\nAll tests pass.", "fix(sum): keep large values"],
  ["## Keep large values\n\nAll tests pass.", "Keep large values"],
  ["Done! Changed these, e.g. the sum:\n\n- one", "Changed these, e.g. the sum"],
  ["保留大的数值。测试通过。", "保留大的数值"],
  ["Done.", ""],
])("the title of %j is %j", (text, title) => {
  expect(plainLine(text, 72)).toBe(title);
});

test("a size limit counts bytes and drops whole blocks", () => {
  const fitted = fit(["one", "好".repeat(100), "three"], 300);
  expect(fitted).toMatch(/^one\n\n_The rest is left out.*\n$/);
});
