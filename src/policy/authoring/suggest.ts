/** Judges the calls of a past run under a policy. */
import { parse } from "yaml";
import type { JsonObject } from "../../protocol/messages.js";
import { mapStrings, oneLine, plural } from "../../util/text.js";
import { createCanUseTool } from "../can-use-tool.js";
import type { Policy } from "../policy.js";
import { rulesAsYaml, type SuggestedRule } from "../verdict.js";

/** Takes the events one by one, and keeps only what it will print. */
export class Suggester {
  readonly #canUse: ReturnType<typeof createCanUseTool>;
  readonly #workspace: string;
  readonly #pending = new Map<string, { name: string; input: JsonObject }>();
  readonly #remarks = new Set<string>();
  readonly #drafts: SuggestedRule[] = [];
  readonly #counts = { calls: 0, changed: 0, denied: 0 };
  #run = { cwd: "", sandboxed: true };

  constructor(policy: Policy) {
    this.#workspace = policy.workspace;
    const sandboxed = () => this.#run.sandboxed && policy.settings.sandbox !== "off";
    this.#canUse = createCanUseTool(policy, { sandboxed });
  }

  take(event: JsonObject): void {
    const key = `${event.parent_id} ${event.id}`;
    if (event.type === "run_start") {
      this.#run = { cwd: String(event.cwd ?? ""), sandboxed: event.sandbox !== "none" };
    } else if (event.type === "tool_call") {
      this.#pending.set(key, { name: String(event.name), input: Object(event.input) });
    } else if (event.type === "permission" || event.type === "tool_result") {
      const call = this.#pending.get(key);
      this.#pending.delete(key);
      if (call && event.type === "permission") this.#judge(call.name, call.input, event.decision);
    }
  }

  /** Valid YAML: what changes is in its comments. */
  toYaml(): string {
    const { calls, changed, denied } = this.#counts;
    const summary = `${plural(calls, "call")}: ${changed} decided differently, ${denied} denied.`;
    const comments = [summary, ...this.#remarks].map((remark) => `# ${remark}\n`).join("");
    if (this.#drafts.length === 0) return `${comments}allow: []\n`;
    return `${comments}allow:\n${rulesAsYaml(this.#drafts).replace(/^/gm, "  ")}\n`;
  }

  #judge(name: string, logged: JsonObject, before: unknown): void {
    const input = mapStrings(logged, (text) => this.#moved(text));
    const { decision, reason = "", suggestion } = this.#canUse(name, input);
    const subject = input.command ?? input.file_path ?? input.path;
    const call = oneLine(subject === undefined ? name : `${name} ${subject}`, 120);
    this.#counts.calls += 1;
    if (decision !== before) this.#counts.changed += 1;
    if (decision === "allow") {
      if (before !== "allow") this.#remarks.add(`now allowed: ${call}`);
      return;
    }
    this.#counts.denied += 1;
    const why = suggestion ? "" : ` (no allow would help: ${oneLine(reason, 300)})`;
    this.#remarks.add(`${before === "deny" ? "still" : "now"} denied: ${call}${why}`);
    if (suggestion) this.#drafts.push(...(parse(suggestion) as SuggestedRule[]));
  }

  /** The run's workspace was on a runner, at another path than this one. */
  #moved(text: string): string {
    const { cwd } = this.#run;
    if (cwd.length < 2) return text;
    const [first = "", ...rest] = text.split(cwd);
    return (
      first + rest.map((after) => (/^[\w.-]/.test(after) ? cwd : this.#workspace) + after).join("")
    );
  }
}
