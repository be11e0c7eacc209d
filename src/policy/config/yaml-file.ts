/** A policy file as a value, with the line of every part of it. */
import {
  type Document,
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  LineCounter,
  parseDocument,
} from "yaml";
import { ConfigError, messageOf } from "../../protocol/ending.js";
import type { RuleRef } from "../../protocol/permission.js";
import { where } from "../../protocol/permission.js";
import { Mistake } from "../policy.js";

export const MAX_POLICY_BYTES = 256 * 1024;
const MAX_DEPTH = 20;
const MAX_VALUES = 100_000;
const MAX_ALIAS_COUNT = 1000;

export type KeyPath = readonly PropertyKey[];

export class YamlFile {
  readonly source: string;
  readonly value: unknown;
  readonly #lines = new LineCounter();
  readonly #document: Document;
  readonly #text: string;

  constructor(source: string, saved: string) {
    this.source = source;
    // YAML ends a line at a lone CR too, but the parser would read on, as through a comment.
    const text = saved.replaceAll("\r", "\n");
    this.#text = text;
    if (text.includes("\0")) {
      throw this.#errorAt(1, "This is not text, or is UTF-16 with no BOM. Save it as UTF-8.");
    }
    // Comparing each key with each other is slow for a large map, so `#check` finds duplicates.
    const options = { prettyErrors: false, merge: true, uniqueKeys: false };
    this.#document = parseDocument(text, { ...options, lineCounter: this.#lines });
    const [fault] = [...this.#document.errors, ...this.#document.warnings];
    if (fault) {
      const line = this.#lines.linePos(fault.pos[0]).line;
      throw this.#errorAt(line, explain(fault.code, fault.message, text.split("\n")[line - 1]));
    }
    this.#check(this.#document.contents, 0, { values: 0, anchors: new Map() });
    try {
      this.value = this.#document.toJS({ maxAliasCount: MAX_ALIAS_COUNT });
    } catch (error) {
      throw this.#errorAt(1, `${messageOf(error)}. Write the repeated parts out.`);
    }
  }

  /** The line of a value, or of its key; failing that, of the nearest thing around it. */
  at(path: KeyPath): RuleRef {
    return { source: this.source, line: this.#lineOf(this.#find(path).marker) };
  }

  /** The lines that YAML joined to make this text, as it does with a list that lacks its dashes. */
  linesOf(path: KeyPath): string[] {
    const { node } = this.#find(path);
    if (!isScalar(node) || !node.range) return [];
    const written = this.#text.slice(node.range[0], node.range[1]);
    const lines = written.replace(/^[>|].*|^["']|["']$/g, "").trim();
    return lines.split(/(?<!\\)\s*\n\s*/);
  }

  #find(path: KeyPath): { node: unknown; marker: unknown } {
    let node: unknown = this.#document.contents;
    let marker = node;
    for (const key of path) {
      const pair = isMap(node)
        ? node.items.find((item) => isScalar(item.key) && String(item.key.value) === key)
        : undefined;
      node = isSeq(node) ? node.items[Number(key)] : pair?.value;
      marker = pair?.key ?? node ?? marker;
    }
    return { node, marker };
  }

  error(path: KeyPath, message: string): ConfigError {
    return this.#errorAt(this.at(path).line, message);
  }

  /** Gives a mistake that `work` finds the line of this value. */
  atKey<T>(path: KeyPath, work: () => T): T {
    try {
      return work();
    } catch (error) {
      throw error instanceof Mistake ? this.error(path, error.message) : error;
    }
  }

  /** Follows aliases, so that it counts what the file would grow to. */
  #check(node: unknown, depth: number, seen: Seen, viaAlias?: unknown): void {
    const fail = (message: string) => this.#errorAt(this.#lineOf(viaAlias ?? node), message);
    if (depth > MAX_DEPTH) throw fail(TOO_DEEP);
    if (++seen.values > MAX_VALUES) {
      throw fail(`The policy has more than ${MAX_VALUES} values, counting aliases. Use fewer.`);
    }
    if (isAlias(node)) {
      const target = seen.anchors.get(node.source);
      if (!target) throw fail(`*${node.source} is read as a YAML alias. ${QUOTE_IT}`);
      this.#check(target, depth + 1, seen, viaAlias ?? node);
      return;
    }
    if (isNode(node) && node.anchor && !viaAlias) seen.anchors.set(node.anchor, node);
    if (isSeq(node)) for (const item of node.items) this.#check(item, depth + 1, seen, viaAlias);
    if (!isMap(node)) return;
    const keys = new Map<string, unknown>();
    for (const { key, value } of node.items) {
      if (!isScalar(key)) throw fail(`A key here is not plain text. ${QUOTE_IT}`);
      const name = String(key.source ?? key.value);
      if (keys.has(name)) {
        const first = this.#lineOf(keys.get(name));
        const message = `Duplicate key "${name}": it is also on line ${first}. Merge the two.`;
        throw this.#errorAt(this.#lineOf(key), message);
      }
      keys.set(name, key);
      this.#check(value, depth + 1, seen, viaAlias);
    }
  }

  #lineOf(node: unknown): number {
    return Math.max(1, this.#lines.linePos(isNode(node) ? (node.range?.[0] ?? 0) : 0).line);
  }

  #errorAt(line: number, message: string): ConfigError {
    return new ConfigError("policy", `${where({ source: this.source, line })}: ${message}`);
  }
}

interface Seen {
  values: number;
  anchors: Map<string, unknown>;
}

const TOO_DEEP = `This nests deeper than ${MAX_DEPTH} levels. Flatten it.`;
const QUOTE_BRACES = 'Inside [ ], put a pattern with { } in quotes, as in ["${DIR}/**"].';
const QUOTE_IT = 'Put a pattern that starts with * ! { or [ in quotes, as in "**/*.ts".';

function explain(code: string, message: string, line = ""): string {
  if (code === "RESOURCE_EXHAUSTION") return TOO_DEEP;
  if (code === "MULTIPLE_DOCS") return 'A policy is one YAML document. Remove the "---".';
  if (line.startsWith("```")) return "This is a Markdown fence. Remove it, and the one at the end.";
  if (line.includes("\u00a0")) return "This line has a no-break space. Type a plain one.";
  const invalid = `Not valid YAML: ${message}.`;
  if (code === "TAB_AS_INDENT") return `${invalid} Indent with spaces.`;
  if (/\[.*\{/.test(line)) return `${invalid} ${QUOTE_BRACES}`;
  if (/(^|[\s[,])[*!@{]/.test(line)) return `${invalid} ${QUOTE_IT}`;
  return `${invalid} Check the indentation, and put text that holds ": " in quotes.`;
}
