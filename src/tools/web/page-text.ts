import { legacyHookDecode, normalizeEncoding } from "@exodus/bytes/encoding.js";
import TurndownService from "turndown";
import { isBinary } from "../../util/text.js";
import { withTimeLimit } from "../../util/time-limit.js";

/** The converter's time grows faster than a page's tags do. */
const MAX_TAGS = 40_000;
const MAX_CONVERSION_MS = 5000;

/** What a person would read of a response. HTML becomes Markdown. */
export function pageText(
  bytes: Uint8Array,
  contentType: string,
  url: URL,
  timeoutMs: number,
): string {
  if (isBinary(bytes) || /^(image\/(?!svg)|audio|video|font)|\/pdf/i.test(contentType)) {
    throw new Error(`it is binary (${contentType || "no type"}, ${bytes.length} bytes), not text`);
  }
  const isHtml = /html/i.test(contentType);
  const head = isHtml ? Buffer.from(bytes.subarray(0, 1024)).toString("latin1") : "";
  const charset = /charset=["']?([\w-]+)/i.exec(`${contentType} ${head}`)?.[1];
  // Node's own decoder takes windows-1252 for Latin-1.
  const text = legacyHookDecode(bytes, normalizeEncoding(charset ?? "") ?? "utf-8");
  if (!isHtml) return text;
  // Some pages take the converter minutes, during which no timer or signal would be heard.
  const markdown = withTimeLimit(Math.min(timeoutMs, MAX_CONVERSION_MS), () =>
    asMarkdown(text, url),
  );
  if (markdown === undefined) throw new Error("its HTML is too complex to convert");
  return markdown;
}

function asMarkdown(html: string, url: URL): string {
  const pieces = html.split(/(?=<[a-z])/i, MAX_TAGS + 1);
  const rest = pieces.length > MAX_TAGS ? "\n\n[The page is too long: its rest is left out.]" : "";
  const converter = new TurndownService({ headingStyle: "atx", br: "" })
    .remove(["script", "style", "noscript", "template", "title", "nav"])
    .addRule("image", { filter: "img", replacement: (_, image) => image.getAttribute("alt") ?? "" })
    .addRule("code", {
      filter: (node) =>
        node.nodeName === "PRE" || (node.nodeName === "CODE" && !!node.querySelector("br")),
      replacement(_, node) {
        const code = linesOf(node).replace(/\n$/, "");
        const language = /language-([\w+#-]+)/.exec(
          node.querySelector("code")?.className ?? "",
        )?.[1];
        let fence = "```";
        while (code.includes(fence)) fence += fence;
        return `\n\n${fence}${language ?? ""}\n${code}\n${fence}\n\n`;
      },
    })
    .addRule("cell", { filter: ["td", "th"], replacement: (text) => `${text.trim()} | ` })
    .addRule("row", { filter: "tr", replacement: (cells) => `\n| ${cells.trim()}\n` })
    .addRule("link", {
      filter: "a",
      replacement(text, link) {
        const target = link.getAttribute("href") ?? "#";
        const absolute = target.startsWith("#") ? undefined : URL.parse(target, url.href);
        return absolute && text.trim() ? `[${text.trim()}](${absolute.href})` : text;
      },
    });
  // Nobody renders this Markdown, and a model would copy the backslashes of `a\_b` into code.
  converter.escape = (text) => text;
  return converter.turndown(pieces.slice(0, MAX_TAGS).join("")) + rest;
}

/** Highlighters end a line of code with `<br>`, or put each line into a `<div>`. */
function linesOf(node: TurndownService.Node): string {
  if (node.nodeName === "BR") return "\n";
  if (node.nodeName === "#text") return node.textContent ?? "";
  const text = Array.from(node.childNodes as ArrayLike<TurndownService.Node>, linesOf).join("");
  return node.nodeName === "DIV" && !text.endsWith("\n") ? `${text}\n` : text;
}
