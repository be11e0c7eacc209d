import fc from "fast-check";
import { expect, test } from "vitest";
import { inertJson, inertText } from "../../src/output/inert.js";
import { fit, prose } from "../../src/output/markdown.js";
import { runSummary } from "../../src/output/summary.js";
import { LIVE_COMMAND, liveParts, render, resultFullOf } from "./support.js";

const PIECES = [
  ...["`", "``", "```", "~~~", "\n", "\n\n", "\r", " ", "    ", "\t", "\\", "|", "a", "1.", "-"],
  ...["<b>", "<!--", "[x]", "(y)", "![", "]: ", "https://example.com", "@me", "#1", "&#64;"],
  ...["*", "_", "#", "=", ">", ":", "::", "##[", "[", "\u001b[0m", "\u0000", "\u2028"],
];
const tricky = fc.array(fc.constantFrom(...PIECES), { maxLength: 14 }).map((all) => all.join(""));
const forAll = (check) => fc.assert(fc.property(tricky, check), { seed: 1, numRuns: 500 });

test("any text becomes only paragraphs and code", () => {
  forAll((text) => {
    expect(render(prose(text)).replace(/<\/?(p|br|pre|code)>/g, "")).not.toContain("<");
  });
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

test("an ordinary answer reads as it was written", () => {
  expect(render(prose("Use `a<b>` in my_file.\n- ask @sam\n\n```js\nif (a) b();\n```\n"))).toBe(
    "<p>Use <code>a&lt;b&gt;</code> in my_file.<br>\n- ask <code>@sam</code></p>\n" +
      "<pre><code>if (a) b();\n</code></pre>\n",
  );
});

test("code in a nested list keeps its indentation", () => {
  expect(render(prose("- Try:\n    ```py\n    if a:\n        b()\n    ```"))).toBe(
    "<p>- Try:</p>\n<pre><code>    if a:\n        b()\n</code></pre>\n",
  );
});

test("a size limit counts bytes and drops whole blocks", () => {
  const fitted = fit(["one", "好".repeat(100), "three"], 300);
  expect(fitted).toMatch(/^one\n\n_The rest is left out.*\n$/);
});
