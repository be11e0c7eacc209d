/** The model is given what a maintainer saw on the page, and nothing that only the source holds. */
import type { Emphasis, Nodes, Root, RootContent, Strong } from "mdast";
import type { Handle } from "mdast-util-to-markdown";
import { printable } from "../../output/inert.js";
import { mapTree, nodesIn, parseMarkdown, printMarkdown } from "../../output/markdown-tree.js";

/** Zero-width, direction and tag characters, variation selectors and fillers. */
const INVISIBLE = /\p{Default_Ignorable_Code_Point}/gu;
/** One joiner between the letters of a script that needs it, or within an emoji, shows in their shape. */
const SHAPING =
  /(?<=[\p{scx=Arab}\p{scx=Syrc}\u0900-\u0dff])[\u200c\u200d](?=[\p{scx=Arab}\p{scx=Syrc}\u0900-\u0dff])|(?<=\p{ExtPict}[\ufe0f\p{EMod}]?)\u200d(?=\p{ExtPict})|(?<=\p{ExtPict})\ufe0f/uy;
/** Each form runs to the end if it is never closed, as it does in a browser. */
const MARKUP =
  /<!--[\s\S]*?(?:-->|$)|<!\[CDATA\[[\s\S]*?(?:\]\]>|$)|<\?[\s\S]*?(?:\?>|$)|<[!/]?[a-z](?:"[^"]*(?:"|$)|'[^']*(?:'|$)|[^"'>])*(?:>|$)/gi;
/** GitHub draws these blocks, and a drawing does not show all of its source. */
const DRAWN = /^(?:mermaid|math|geojson|topojson|stl)$/i;

/**
 * The mark that closes it is captured. Without one it is no formula, as in "$5 or $6". A `$` within
 * braces ends nothing.
 */
const FORMULA =
  /\$\$.*?(?:(\$\$)|$)|(?<!\w)\$(?=\S).*?(?:(?=\$(?![^${]*\}))(?:(?<=[\s(])|(\$)(?![^\s.,;:!?)-]))|$)/gs;
/** Only a command or a comment can keep a part of a formula from being drawn. */
const MAY_HIDE = /\\[a-z]|%/i;

export function withoutInvisible(text: string): string {
  return printable(text).replace(INVISIBLE, (char, at: number, whole: string) => {
    SHAPING.lastIndex = at;
    return SHAPING.test(whole) ? char : "";
  });
}

/** In code an invisible character may be the very bug, so it is named. */
export function namingInvisible(code: string): string {
  const name = (char: string): string => `<U+${char.codePointAt(0)?.toString(16).toUpperCase()}>`;
  return code.replace(INVISIBLE, name);
}

/** Still Markdown. */
export function visibleText(markdown: string): string {
  const source = printable(markdown);
  const tree = visibleTree(source);
  if (!tree) return "[left out: this Markdown is too tangled to read]";
  // A model is no parser: `a_b` and `__init__` must stay as they were typed.
  const asTyped: Handle = (node: Emphasis | Strong, _, state, info) => {
    const mark = source
      .charAt(node.position?.start.offset ?? 0)
      .repeat(node.type === "strong" ? 2 : 1);
    return mark + state.containerPhrasing(node, info) + mark;
  };
  const text: Handle = ({ value }) => value;
  const handlers = { text, emphasis: asTyped, strong: asTyped };
  return withoutInvisible(printMarkdown(tree, { handlers })).trim();
}

/** What the author says themselves: no quotation, and no code. */
export function spokenText(markdown: string): string {
  const tree = visibleTree(printable(markdown));
  if (!tree) return "";
  const spoken = mapTree(tree, (node) => (node.type === "blockquote" ? [] : node));
  const textOf = (node: Nodes): string => (node.type === "text" ? node.value : " ");
  return spoken.children.map((block) => nodesIn(block).map(textOf).join("")).join("\n\n");
}

function visibleTree(source: string): Root | undefined {
  const tree = parseMarkdown(source);
  if (!tree) return undefined;
  const cited = new Set(
    nodesIn(tree).flatMap((node) => (node.type === "footnoteReference" ? node.identifier : [])),
  );
  const visible = mapTree(withoutOpenComment(tree), (node) =>
    node.type === "footnoteDefinition" && !cited.has(node.identifier) ? [] : shown(node),
  );
  for (const node of nodesIn(visible)) {
    if (["paragraph", "heading", "tableCell", "html"].includes(node.type)) dropFormulas(node);
  }
  // A link within a formula has just lost its text.
  return mapTree(visible, (node) => (node.type === "link" ? shown(node) : node));
}

/** The parser knows no formulas, so one may reach over several nodes of a block. */
function dropFormulas(block: Nodes): void {
  let whole = "";
  const leaves = nodesIn(block).flatMap((node) => {
    if (!("value" in node)) return [];
    const start = whole.length;
    // Code is shown as it is, but for GitHub's other form of a formula: $`x`$.
    const isCode = node.type === "inlineCode" && !whole.endsWith("$");
    whole += isCode ? "x".repeat(node.value.length) : node.value;
    return { node, start };
  });
  const shownAs = new Map<number, string>();
  for (const { 0: formula, 1: double, 2: single, index } of whole.matchAll(FORMULA)) {
    if (!(double ?? single) || !MAY_HIDE.test(formula)) continue;
    for (let at = 0; at < formula.length; at++) shownAs.set(index + at, at ? "" : "[formula]");
  }
  if (shownAs.size === 0) return;
  for (const { node, start } of leaves) {
    node.value = node.value.replace(/./gs, (char, at) => shownAs.get(start + at) ?? char);
  }
}

/** A comment that a block of HTML leaves open hides the Markdown after it too. */
function withoutOpenComment(tree: Root): Root {
  let hidden = false;
  return mapTree(tree, (node) => {
    if (hidden && !("children" in node)) return [];
    if (node.type === "html")
      hidden = node.value.lastIndexOf("<!--") > node.value.lastIndexOf("-->");
    return hidden && node.type === "link" ? [] : node;
  });
}

function shown(node: RootContent): RootContent | RootContent[] {
  switch (node.type) {
    case "html": {
      const value = node.value.replace(MARKUP, "").replace(/&#\w+;?/g, "");
      return value.trim() === "" ? [] : { ...node, value };
    }
    case "image":
      return { type: "text", value: "[image]" };
    case "link": {
      const [first] = node.children;
      const isBare = first?.type === "text" && node.url.endsWith(first.value);
      if (nodesIn(node).every((part) => !("value" in part) || !withoutInvisible(part.value).trim()))
        return [];
      return isBare ? node.children : { ...node, title: null };
    }
    case "code":
      if (DRAWN.test(node.lang ?? "")) return { type: "html", value: "[drawing]" };
      return { ...node, lang: /^[\w+#-]{1,16}$/.exec(node.lang ?? "")?.[0], meta: null };
    case "table": {
      // GitHub drops the cells beyond those of the head.
      const cut = node.children.map((row) => ({
        ...row,
        children: row.children.slice(0, node.align?.length),
      }));
      return { ...node, children: cut };
    }
    default:
      return node;
  }
}
