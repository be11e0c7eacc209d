import { parseDocument } from "yaml";
import { orUndefined } from "../util/or-undefined.js";

const FRONT_MATTER = /^---[ \t]*\n((?:[^\n]*\n)*?)---[ \t]*(?:\n|$)/;
const MAX_FIELD_CHARS = 4096;
const MAX_WHOLE_CHARS = 16_384;

/** A comma or a space does not split `Bash(git diff:*)` or `*.{ts,js}`. */
const WORD = /(?:\([^()]*\)|\{[^{}]*\}|[^\s,"'])+/g;

/**
 * A Markdown file's settings, and its body. Front matter is often not valid YAML
 * (`argument-hint: [a] [b]`, `description: Use when: …`), so each field can also be read alone.
 */
export class FrontMatter {
  readonly body: string;
  readonly #source: string;
  readonly #fields: Map<string, unknown>;

  constructor(text: string) {
    const [whole = "", source = ""] = FRONT_MATTER.exec(text) ?? [];
    this.body = text.slice(whole.length).trim();
    this.#source = source;
    const fields = source.length <= MAX_WHOLE_CHARS ? parsed(source) : undefined;
    const entries = typeof fields === "object" ? Object.entries(fields ?? {}) : [];
    this.#fields = new Map(entries.map(([key, value]) => [key.toLowerCase(), value]));
  }

  has(key: string): boolean {
    return this.#value(key) !== undefined;
  }

  /** What YAML does not read as a string is taken as it was typed. */
  text(key: string): string {
    const value = this.#value(key);
    return (typeof value === "string" ? value : (this.#typed(key) ?? "")).trim();
  }

  isTrue(key: string): boolean {
    return /^(true|yes|on)$/i.test(this.text(key));
  }

  /** A YAML list, or words with commas or spaces between them. Nothing if the key is absent. */
  list(key: string): string[] | undefined {
    const value = this.#value(key);
    if (value === undefined) return undefined;
    if (Array.isArray(value)) return value.filter((item) => typeof item === "string");
    const words = this.text(key).replace(/^\[(.*)\]$/s, "$1");
    return (words.match(WORD) ?? []).filter((word) => word !== "-");
  }

  #value(key: string): unknown {
    const known = this.#fields.get(key.toLowerCase());
    if (known !== undefined) return known;
    const typed = this.#typed(key);
    if (typed === undefined) return undefined;
    return (parsed(`value: ${typed}`) as { value?: unknown } | undefined)?.value ?? typed;
  }

  #typed(key: string): string | undefined {
    const entry = new RegExp(`^["']?${key}["']?[ \\t]*:(.*(?:\\n(?:[ \\t-].*|$))*)`, "im");
    return entry.exec(this.#source)?.[1]?.slice(0, MAX_FIELD_CHARS);
  }
}

function parsed(yaml: string): unknown {
  if (yaml === "") return undefined;
  // An unquoted `*.ts` reads as an alias, for which `toJS` throws.
  return orUndefined(() => {
    const document = parseDocument(yaml, { schema: "failsafe", logLevel: "silent" });
    return document.errors.length === 0 ? document.toJS() : undefined;
  });
}
