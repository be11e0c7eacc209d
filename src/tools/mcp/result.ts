import { isDeepStrictEqual } from "node:util";
import type { CallToolResult, ContentBlock } from "@modelcontextprotocol/client";
import { messageOf } from "../../protocol/ending.js";
import { type ImageBlock, isJsonObject } from "../../protocol/messages.js";
import type { ToolOutput } from "../../protocol/tool.js";
import { orUndefined } from "../../util/or-undefined.js";
import { imageBlock } from "../files/image.js";

const MAX_IMAGES = 5;

/** Images follow the text, so each is marked in its place, as is what the model cannot be shown. */
export function toolOutput({ content, structuredContent, isError }: CallToolResult): ToolOutput {
  const lines: string[] = [];
  const images: ImageBlock[] = [];
  for (const part of content.map(convert)) {
    if (typeof part === "string") lines.push(part);
    else if (isError) lines.push("[An image is left out: an error holds only text.]");
    else if (images.length < MAX_IMAGES) lines.push(`[Image ${images.push(part)}]`);
    else lines.push(`[An image is left out: a result holds at most ${MAX_IMAGES}.]`);
  }
  if (structuredContent !== undefined && !repeats(structuredContent, content)) {
    lines.push(JSON.stringify(structuredContent));
  }
  const text = lines.join("\n").trim() || "[no output]";
  return { text, images, isError: isError === true };
}

/** Whether the structured content only repeats the text, also when wrapped in a one-key object. */
function repeats(structured: unknown, content: ContentBlock[]): boolean {
  const inner = isJsonObject(structured) ? Object.values(structured) : [];
  const said = content.flatMap((block) =>
    block.type === "text" ? [block.text, orUndefined(() => JSON.parse(block.text))] : [],
  );
  return [structured, ...(inner.length === 1 ? inner : [])].some((value) =>
    [content, ...said].some((each) => isDeepStrictEqual(each, value)),
  );
}

function convert(block: ContentBlock): string | ImageBlock {
  switch (block.type) {
    case "text":
      return block.text;
    case "image":
    case "audio":
      return binary(block.data, block.mimeType);
    case "resource_link":
      return `[Resource ${block.uri}: ${block.description ?? block.name}]`;
    case "resource": {
      const { resource } = block;
      if ("text" in resource) return `[Resource ${resource.uri}]\n${resource.text}`;
      return binary(resource.blob, resource.uri);
    }
  }
}

/** The bytes decide what it is: the API refuses an image whose declared type is wrong. */
function binary(base64: string, what: string): string | ImageBlock {
  const bytes = Buffer.from(base64, "base64");
  try {
    return imageBlock(bytes, what) ?? `[Left out: ${what}, ${bytes.length} bytes of binary data.]`;
  } catch (error) {
    return `[Left out: ${messageOf(error)}]`;
  }
}
