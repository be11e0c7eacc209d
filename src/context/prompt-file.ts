import { parseDocument } from "yaml";
import { oneLine } from "../util/text.js";

/** A skill or a command: a named prompt from a Markdown file. */
export interface PromptFile {
  name: string;
  description: string;
  /** The prompt with these arguments filled in. Nothing in either is ever run. */
  expand(args: string): string;
}

export interface ParsedPromptFile extends PromptFile {
  forModel: boolean;
}

const FRONT_MATTER = /^---[ \t]*\n((?:[^\n]*\n)*?)---[ \t]*(?:\n|$)/;
const PLACEHOLDER = /\$ARGUMENTS\[(\d+)\]|\$ARGUMENTS\b|\$(\d)(?!\w|[.,]\d)/g;
const MAX_FIELD_CHARS = 4096;

/** Nothing if the file has no prompt. Only a skill has a folder. */
export function parsePromptFile(
  name: string,
  text: string,
  skillFolder?: string,
): ParsedPromptFile | undefined {
  const [whole = "", frontMatter = ""] = FRONT_MATTER.exec(text) ?? [];
  const body = text.slice(whole.length).trim();
  if (body === "") return undefined;
  const firstLine = body.split("\n", 1).join().replace(/^#+/, "");
  const description = field(frontMatter, "description") || firstLine;
  const manual = /^(true|yes|on)$/i.test(field(frontMatter, "disable-model-invocation"));
  return {
    name,
    description: oneLine(`${description} ${field(frontMatter, "when_to_use")}`, 1024),
    forModel: skillFolder !== undefined && !manual,
    expand(args) {
      if (skillFolder === undefined) return fillArguments(body, args.trim());
      const located = body.replaceAll("${CLAUDE_SKILL_DIR}", () => skillFolder);
      return `The files of this skill are in ${skillFolder}/.\n\n${fillArguments(located, args.trim())}`;
    },
  };
}

/**
 * Front matter is often not valid YAML (`argument-hint: [a] [b]`, `description: Use when: …`), so a
 * field is parsed alone, and one that YAML does not read as a string is taken as it was typed.
 */
function field(frontMatter: string, key: string): string {
  const entry = new RegExp(`^${key}[ \\t]*:(.*(?:\\n(?:[ \\t].*|$))*)`, "im").exec(frontMatter);
  if (!entry?.[1]) return "";
  const typed = entry[1].slice(0, MAX_FIELD_CHARS);
  const document = parseDocument(`value: ${typed}`, { schema: "failsafe" });
  const value = document.errors.length === 0 ? document.get("value") : undefined;
  return (typeof value === "string" ? value : typed).trim();
}

/** One pass, so that an argument which looks like a placeholder stays as it is. */
function fillArguments(body: string, args: string): string {
  const words = [...args.matchAll(/"([^"]*)"(?!\S)|'([^']*)'(?!\S)|\S+/g)].map(
    ([word, double, single]) => double ?? single ?? word,
  );
  // Files of both conventions are in use. One that counts from zero shows it.
  const first = /\$0(?!\w|[.,]\d)|\$ARGUMENTS\[/.test(body) ? 0 : 1;
  let used = false;
  const filled = body.replace(PLACEHOLDER, (placeholder, index?: string, digit?: string) => {
    let value: string | undefined = args;
    if (index !== undefined) value = words[Number(index)] ?? "";
    if (digit !== undefined) value = words[Number(digit) - first];
    used ||= value !== undefined;
    return value ?? placeholder;
  });
  return used || args === "" ? filled : `${filled}\n\nARGUMENTS: ${args}`;
}
