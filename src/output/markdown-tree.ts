/** GitHub's Markdown as a syntax tree, and back. */
import type { Nodes, Root, RootContent } from "mdast";
import { fromMarkdown } from "mdast-util-from-markdown";
import { gfmFromMarkdown, gfmToMarkdown } from "mdast-util-gfm";
import { type Options, toMarkdown } from "mdast-util-to-markdown";
import { gfm } from "micromark-extension-gfm";
import { deeperThan } from "../protocol/messages.js";
import { withTimeLimit } from "../util/time-limit.js";

/** Some runs of brackets and stars take the parser minutes, and only a time limit knows them all. */
const MAX_PARSE_MS = 10_000;
/** In levels of JSON, where a node and its list of children count as two. */
const MAX_DEPTH = 100;

const SYNTAX = { extensions: [gfm()], mdastExtensions: [gfmFromMarkdown()] };
const STYLE: Options = { bullet: "-", extensions: [gfmToMarkdown({ tablePipeAlign: false })] };

/** Nothing for a text that is too tangled to read. Links and images by reference are made direct. */
export function parseMarkdown(text: string): Root | undefined {
  const tree = withTimeLimit(MAX_PARSE_MS, () => fromMarkdown(text, SYNTAX));
  return tree && !deeperThan(MAX_DEPTH, tree) ? withoutReferences(tree) : undefined;
}

export function printMarkdown(tree: Nodes, options: Options = {}): string {
  return toMarkdown(tree, { ...STYLE, ...options }).trimEnd();
}

/** Puts what `change` gives in the place of each node below the root, the leaves first. */
export function mapTree<T extends Nodes>(
  tree: T,
  change: (node: RootContent, parent: Nodes) => RootContent | RootContent[],
): T {
  if (!("children" in tree)) return tree;
  const children = tree.children.flatMap((child) => change(mapTree(child, change), tree));
  return { ...tree, children };
}

export function nodesIn(tree: Nodes): Nodes[] {
  return [tree, ...("children" in tree ? tree.children.flatMap(nodesIn) : [])];
}

function withoutReferences(tree: Root): Root {
  const definitions = nodesIn(tree).filter((node) => node.type === "definition");
  const urls = new Map(definitions.toReversed().map(({ identifier, url }) => [identifier, url]));
  return mapTree(tree, (node) => {
    if (node.type === "definition") return [];
    if (node.type !== "linkReference" && node.type !== "imageReference") return node;
    const url = urls.get(node.identifier) ?? "";
    return node.type === "linkReference"
      ? { type: "link", url, children: node.children }
      : { type: "image", url, alt: node.alt };
  });
}
