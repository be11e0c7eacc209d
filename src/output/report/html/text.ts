/** Foreign text on the page. None of it becomes a link, an image or a tag of its own choosing. */
import type { Nodes } from "mdast";
import { clip } from "../../../util/text.js";
import { parseMarkdown } from "../../markdown-tree.js";
import { type Content, html, Markup } from "../markup.js";

export const MAX_TEXT_CHARS = 8000;

const TAGS: Partial<Record<Nodes["type"], string>> = {
  paragraph: "p",
  heading: "h3",
  emphasis: "em",
  strong: "strong",
  delete: "s",
  blockquote: "blockquote",
  list: "ul",
  listItem: "li",
  table: "table",
  tableRow: "tr",
  tableCell: "td",
};

/** What a timeline has cut already is not cut again. */
const fitted = (text: string) => clip(text, MAX_TEXT_CHARS + 100);

/** Text of a program. */
export function block(text: string | null | undefined): Content {
  return text?.trim() && html`<pre>\n${fitted(text).replace(/^\n+/, "")}</pre>`;
}

/** Lines that start with `+` or `-` get their colours. */
export function diff(lines: string): Markup {
  const parts = lines.split(/(?<=\n)/).map((line) => {
    if (line.startsWith("+")) return html`<ins>${line}</ins>`;
    return line.startsWith("-") ? html`<del>${line}</del>` : line;
  });
  return html`<pre>${parts}</pre>`;
}

/** Backticks mark code, and all else is shown as it is. */
export function inline(text: string): Content {
  return fitted(text)
    .split(/`([^`\n]+)`/)
    .map((part, index) => (index % 2 ? html`<code>${part}</code>` : part));
}

/** Text of a person or a model, with its lines as they are. */
export function prose(text: string | null | undefined): Content {
  return text?.trim() && html`<div class="text">${inline(text)}</div>`;
}

/** Only for the few texts of a result, since parsing is slow. */
export function markdown(text: string): Content {
  const tree = parseMarkdown(fitted(text));
  return tree ? html`<div class="markdown">${nodeOf(tree)}</div>` : prose(text);
}

function nodeOf(node: Nodes): Content {
  const children = "children" in node ? node.children.map(nodeOf) : "value" in node && node.value;
  switch (node.type) {
    case "code":
      return block(node.value);
    case "inlineCode":
    case "html":
      return html`<code>${node.value}</code>`;
    case "image":
    case "link": {
      const label = node.type === "image" ? node.alt : children;
      const isBare = node.type === "link" && html`${label}`.source === html`${node.url}`.source;
      return isBare ? label : html`${label} (<code>${node.url}</code>)`;
    }
    case "break":
      return "\n";
    case "footnoteReference":
    case "footnoteDefinition":
      return [`[${node.label}]`, children];
    default: {
      if (node.type === "list" && node.ordered) {
        return html`<ol start="${node.start}">${children}</ol>`;
      }
      const box = node.type === "listItem" && node.checked != null && (node.checked ? "☑ " : "☐ ");
      const tag = TAGS[node.type];
      return tag ? [new Markup(`<${tag}>`), box, children, new Markup(`</${tag}>`)] : children;
    }
  }
}
