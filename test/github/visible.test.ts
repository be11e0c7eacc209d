import { expect, test } from "vitest";
import { visibleText } from "../../src/github/context/visible.js";

test.each([
  "a <!-- HIDDEN --> b",
  "a\n\n<!--\n\nHIDDEN\n\n-->\nb",
  "<div>a<!--\n\nHIDDEN\n\n[x](https://example.com/HIDDEN)",
  '<img alt="x > HIDDEN" src="a.png"> a <p title=\'HIDDEN\'>',
  "a <?HIDDEN?> <![CDATA[HIDDEN]]> <!HIDDEN> <HIDDEN words>",
  'a ![HIDDEN](a.png "HIDDEN") [b](https://example.com "HIDDEN") [](https://example.com/HIDDEN)',
  "[a][HIDDEN]\n\n[HIDDEN]: https://example.com\n[//]: # (HIDDEN)\n\n[^1]: HIDDEN",
  "```js HIDDEN\na\n```",
  "a\n\n```mermaid\ngraph TD\n%% HIDDEN\n```\n\n```math\n\\phantom{HIDDEN}\n```",
  "a $\\phantom{HIDDEN}$, $x % HIDDEN$ and $`\\hphantom{HIDDEN}`$",
  "a\n\n$$\n\\phantom{HIDDEN}\n$$\n\n<p>$\\phantom{HIDDEN}$</p>",
  "# a $5 $\\phantom{*HIDDEN* \\$ `HIDDEN` [b](https://example.com/HIDDEN)}$",
  "a $\\b <!-- b$ HIDDEN -->\n\n<p>$\\b <!-- b$ HIDDEN --></p>",
  "| a |\n|---|\n| b | HIDDEN |",
  "a\u200b\u202e\u2066\ufeff\ufe0f\u{e0048}\u{e0100}\u3164\u001b[8m &#8203; &#xE0048;",
])("nothing hidden is left of %j", (markdown) => {
  const text = visibleText(markdown);
  expect(text).toContain("a");
  expect(text).not.toMatch(/hidden|&#|[^\n -~]/i);
});

test.each([
  "Fix __init__.py, my_var * 2 and _this_ at https://example.com/a_b?c=1&d, if a < b.",
  "It costs $5, or 10% of $50. Set $HOME\\bin and $PATH, as $x^2$ and `echo $a\\n$` do.",
  "می\u200cخواهم, 👩🏽\u200d💻 and ❤\ufe0f\u200d🔥",
  "# Title\n\n- [ ] one\n- [x] **two**\n\n> [docs](https://example.com)",
  'Why does `<!-- a -->` fail?\n\n```html\n<p title="x"><!-- b --></p>\n```',
])("what is seen stays as it was typed: %j", (markdown) => {
  expect(visibleText(markdown)).toBe(markdown);
});

test("text that is folded away can still be opened, and stays", () => {
  expect(visibleText("<details><summary>Log</summary>\n\nBoom\n\n</details>")).toBe("Log\n\nBoom");
});

test("Markdown that nests without end is left out, and says so", () => {
  expect(visibleText(`${">".repeat(500)} a`)).toContain("left out");
});
