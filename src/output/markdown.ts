/** Puts foreign text into GitHub's Markdown so that it reads well and does nothing. */
import type { Nodes, PhrasingContent, Root, RootContent } from "mdast";
import type { Options } from "mdast-util-to-markdown";
import { anyOf, clip, oneLine } from "../util/text.js";
import { printable } from "./inert.js";
import { mapTree, nodesIn, parseMarkdown, printMarkdown } from "./markdown-tree.js";

const USUAL_HOSTS = ["github.com"];

/** GitHub links these after parsing, so no backslash stops it. Only code is left alone. */
const LINKED = /@|\/\/|www\.|(?:#|\bGH-)\d|mailto:|xmpp:/i;
/** A link to one of these mentions it there, and after a keyword closes it. */
const ISSUE_PATH = /\/(?:issues|pull|discussions)\/+\d/i;
/** GitHub draws or offers to commit these blocks, instead of showing them. */
const ACTIVE_LANGUAGE = /^(?:suggestion|mermaid|math|geojson|topojson|stl)/i;

/** `$` starts a formula, and on GitLab a line that starts with `/` is a command. */
const ESCAPES: Options = {
  unsafe: [
    { character: "$", inConstruct: "phrasing" },
    { character: "/", atBreak: true },
  ],
};

/**
 * Headings, lists, tables, emphasis and code stay, and so do links to `hosts`. Mentions, references
 * to issues, images, HTML and other links are shown as text.
 */
export function prose(text: string, hosts: readonly string[] = USUAL_HOSTS): string {
  const tree = parseMarkdown(printable(text));
  if (!tree) return fenced(text);
  const allowed = anyOf(hosts.map((host) => host.toLowerCase()));
  return print(mapTree(tree, (node, parent) => disarmed(node, parent, allowed)));
}

/** Escapes make a text longer, so only the result tells whether it fits. */
export function proseWithin(text: string, maxBytes: number, hosts?: readonly string[]): string {
  for (let limit = maxBytes; ; limit = Math.floor(limit * 0.7)) {
    const markdown = prose(clip(text, limit), hosts);
    if (Buffer.byteLength(markdown) <= maxBytes) return markdown;
  }
}

/** Text within a line. Backticks mark code, and all other markup is shown as it is. */
export function inline(text: string): string {
  const children = oneLine(printable(text), Number.POSITIVE_INFINITY)
    .split(/`([^`]+)`/)
    .map((value, index): PhrasingContent => ({ type: index % 2 ? "inlineCode" : "text", value }));
  return print({ type: "root", children: [{ type: "paragraph", children }] });
}

/**
 * The first sentence of several words, as it was written, for a title or a commit's subject. There
 * not even code keeps a reference from closing an issue, so references and addresses are dropped.
 */
export function plainLine(text: string, limit: number): string {
  const source = printable(text).slice(0, 2000);
  const sentences = (parseMarkdown(source)?.children ?? [])
    .filter(({ type }) => type === "paragraph" || type === "heading")
    .map(({ position }) => source.slice(position?.start.offset, position?.end.offset))
    .map((block) => block.replace(/^#+ |(`[^`]*`)|\*\*(.+?)\*\*/g, "$1$2"))
    .flatMap((block) => block.split(/(?<!\be\.g|\bi\.e)[.!](?:\s|$)|[。！]|:?$/m))
    .map((sentence) => sentence.replace(/\S*(?::\/\/|www\.|(?:#|\bGH-)\d)\S*/gi, "").trim());
  // "Done" and "Summary" name no change.
  const line = oneLine(sentences.find((each) => /\s|\p{Ideographic}/u.test(each)) ?? "", limit);
  return line
    .replace(/\[((?:skip|no|ci|actions) \w+)\]/gi, "($1)")
    .replace(/[\\`]*`/g, "`")
    .replace(/(`[^`]+`)|`|([^\s`]*@[^\s`]*)/g, (_, span = "", word) =>
      word ? `\`${word}\`` : span,
    );
}

export function code(text: string): string {
  return printMarkdown({ type: "inlineCode", value: printable(text).replaceAll("\n", " ") || " " });
}

export function fenced(text: string, language = ""): string {
  return printMarkdown({ type: "code", lang: language, value: printable(text).replace(/\n$/, "") });
}

/** Code in a table. Parsers differ on a backslash before an escaped bar, so the two are parted. */
export function codeCell(text: string): string {
  return code(text).replaceAll("\\|", "\\\u2060|").replaceAll("|", "\\|");
}

/** The cells are Markdown. The second row aligns the columns. */
export function table(rows: readonly (string | number)[][]): string {
  return rows.map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}

/** As many whole blocks as fit, so that no cut can leave a fence open. It asks for no more. */
export function fit(blocks: Iterable<string>, maxBytes: number): string {
  const notice = "_The rest is left out for its size. The event log has all of it._";
  const kept: string[] = [];
  let room = maxBytes - notice.length - 1;
  for (const block of blocks) {
    room -= Buffer.byteLength(block) + 2;
    kept.push(room < 0 ? notice : block);
    if (room < 0) break;
  }
  return `${kept.join("\n\n")}\n`;
}

function disarmed(node: RootContent, parent: Nodes, allowed: RegExp): RootContent | RootContent[] {
  const text = (value: string): PhrasingContent => ({ type: "text", value });
  const address = (url: string): PhrasingContent[] =>
    url ? [text(" ("), { type: "inlineCode", value: url }, text(")")] : [];
  switch (node.type) {
    case "html":
      return /^(?:root|blockquote|listItem|footnoteDefinition)$/.test(parent.type)
        ? { type: "code", lang: "html", value: node.value }
        : { type: "inlineCode", value: node.value };
    case "image":
      return [text(node.alt || "image"), ...address(node.url)];
    case "link": {
      const isBare = textOf(node) !== "" && node.url.endsWith(textOf(node));
      if (isAllowed(node.url, allowed))
        return { ...node, url: new URL(node.url).href, title: null };
      return isBare
        ? { type: "inlineCode", value: textOf(node) }
        : [...node.children, ...address(node.url)];
    }
    case "code": {
      const lang = /^[\w+#-]+$/.test(node.lang ?? "") && !ACTIVE_LANGUAGE.test(node.lang ?? "");
      return { ...node, lang: lang ? node.lang : null, meta: null };
    }
    case "footnoteReference":
      return text(`[${node.label}]`);
    case "footnoteDefinition":
      return [{ type: "paragraph", children: [text(`[${node.label}]`)] }, ...node.children];
    default:
      return node;
  }
}

function isAllowed(address: string, hosts: RegExp): boolean {
  if (!URL.canParse(address)) return false;
  const { protocol, host, username, password, pathname } = new URL(address);
  const path = pathname.replace(/%[\da-f]{2}/gi, (hex) =>
    String.fromCharCode(Number(`0x${hex.slice(1)}`)),
  );
  return (
    protocol === "https:" && hosts.test(host) && !username && !password && !ISSUE_PATH.test(path)
  );
}

function print(tree: Root): string {
  const safe = mapTree(tree, (node) => {
    if (!/^(?:paragraph|heading|tableCell|emphasis|strong|delete|link)$/.test(node.type))
      return node;
    const { children } = node as { children: PhrasingContent[] };
    const isBare = node.type === "link" && node.url === textOf(node);
    return isBare
      ? node
      : ({ ...node, children: joined(joined(children).flatMap(unlinked)) } as RootContent);
  });
  return printMarkdown(safe, ESCAPES);
}

/** Each word that GitHub would link becomes code, without the punctuation round it. */
function unlinked(node: PhrasingContent): PhrasingContent[] {
  if (node.type === "inlineCode") return [{ ...node, value: node.value.replaceAll("\n", " ") }];
  if (node.type !== "text" || !LINKED.test(node.value)) return [node];
  return node.value.split(/(\s+)/).flatMap((word): PhrasingContent[] => {
    if (!LINKED.test(word)) return [{ type: "text", value: word }];
    const [, before = "", value = "", after = ""] =
      /^([("']?)(.*?)([)"']?[.,;!?]?)$/s.exec(word) ?? [];
    return [
      { type: "text", value: before },
      { type: "inlineCode", value },
      { type: "text", value: after },
    ];
  });
}

/** Neighbours of one kind as one: two texts may spell a mention, and two spans' backticks would touch. */
function joined(nodes: readonly PhrasingContent[]): PhrasingContent[] {
  const all: PhrasingContent[] = [];
  for (const node of nodes) {
    const last = all.at(-1);
    if ("value" in node && node.value === "") continue;
    if (last && "value" in last && "value" in node && last.type === node.type)
      last.value += node.value;
    else all.push({ ...node });
  }
  return all;
}

function textOf(tree: Nodes): string {
  return nodesIn(tree)
    .map((node) => ("value" in node ? node.value : ""))
    .join("");
}
