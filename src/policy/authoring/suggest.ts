/** Judges the calls of a past run under a policy. */

import { homedir } from "node:os";
import { resolve } from "node:path";
import { parse } from "yaml";
import type { JsonObject } from "../../protocol/messages.js";
import { installNeeds } from "../../toolchains/for-policy.js";
import { isInside, pathBelow } from "../../util/paths.js";
import { escapeRegExp, mapStrings, oneLine, plural } from "../../util/text.js";
import { createCanUseTool } from "../can-use-tool.js";
import { RunJudge } from "../commands/run-judge.js";
import { LANGUAGES, spellingsOf } from "../commands/spellings.js";
import { beyond, coversHost } from "../covers.js";
import { changesOf } from "../inspect/changes.js";
import { escapeGlob } from "../paths/path-pattern.js";
import { pathRules } from "../paths/path-rules.js";
import type { Policy } from "../policy.js";
import { analyse } from "../shell/analyse.js";
import type { ShellCommand } from "../shell/line.js";
import type { SuggestedRule } from "../verdict.js";
import { rulesAsYaml } from "../verdict.js";
import { RUNS_ANYTHING } from "./lint.js";

/** How a result says that the sandbox kept a command from the network. */
const LACKED_NETWORK = "would grant it with `network: [";

/** Takes the events one by one, and keeps only what it will print. */
export class Suggester {
  readonly #canUse: ReturnType<typeof createCanUseTool>;
  readonly #workspace: string;
  readonly #needs: ReturnType<typeof needsUnder>;
  readonly #pending = new Map<string, { name: string; input: JsonObject }>();
  readonly #remarks = new Set<string>();
  readonly #drafts: SuggestedRule[] = [];
  readonly #counts = { calls: 0, changed: 0, denied: 0 };
  #run = { cwd: "", sandboxed: true };

  constructor(policy: Policy) {
    this.#workspace = policy.workspace;
    this.#needs = needsUnder(policy);
    const sandboxed = () => this.#run.sandboxed && policy.settings.sandbox !== "off";
    this.#canUse = createCanUseTool(policy, { sandboxed });
  }

  take(event: JsonObject): void {
    const key = `${event.parent_id} ${event.id}`;
    const call = this.#pending.get(key);
    if (event.type === "run_start") {
      this.#run = { cwd: String(event.cwd ?? ""), sandboxed: event.sandbox !== "none" };
    } else if (event.type === "tool_call") {
      const input = mapStrings(Object(event.input) as JsonObject, (text) => this.#moved(text));
      this.#pending.set(key, { name: String(event.name), input });
    } else if (event.type === "permission" && call) {
      this.#judge(call.name, call.input, event.decision);
    } else if (event.type === "tool_result") {
      this.#pending.delete(key);
      if (call && String(event.content).includes(LACKED_NETWORK)) this.#addNeeds(call.input);
    } else if (event.type === "result" && Array.isArray(event.violations)) {
      for (const rule of this.#needs.toWrite(event.violations.map(String))) {
        this.#remarks.add(`changed with no rule: ${oneLine(String(rule.write), 120)}`);
        this.#drafts.push(rule);
      }
    }
  }

  /** Valid YAML: what changes is in its comments. */
  toYaml(): string {
    const { calls, changed, denied } = this.#counts;
    const summary = `${plural(calls, "call")}: ${changed} decided differently, ${denied} denied.`;
    const comments = [summary, ...this.#remarks].map((remark) => `# ${remark}\n`).join("");
    if (this.#drafts.length === 0) return `${comments}allow: []\n`;
    const withHosts = new Set(this.#drafts.flatMap(({ run, network }) => (network ? [run] : [])));
    const drafts = this.#drafts.filter(({ run, network }) => network || !withHosts.has(run));
    return `${comments}allow:\n${rulesAsYaml(drafts).replace(/^/gm, "  ")}\n`;
  }

  #judge(name: string, input: JsonObject, before: unknown): void {
    const { decision, reason = "", suggestion } = this.#canUse(name, input);
    const subject = input.command ?? input.file_path ?? input.path ?? input.url;
    const call = oneLine(subject === undefined ? name : `${name} ${subject}`, 120);
    this.#counts.calls += 1;
    if (decision !== before) this.#counts.changed += 1;
    if (decision === "allow") {
      if (before === "allow") return;
      this.#remarks.add(`now allowed: ${call}`);
      this.#addNeeds(input);
      return;
    }
    this.#counts.denied += 1;
    const why = suggestion ? "" : ` (no allow would help: ${oneLine(reason, 300)})`;
    this.#remarks.add(`${before === "deny" ? "still" : "now"} denied: ${call}${why}`);
    if (!suggestion) return;
    for (const rule of parse(suggestion) as SuggestedRule[]) {
      if (!this.#isTooWide(rule)) this.#drafts.push(rule);
      else
        this.#remarks.add(`too wide, so left out: ${oneLine(rulesAsYaml([rule]).slice(2), 120)}`);
    }
    this.#addNeeds(input);
  }

  /** One call is no reason to open the home folder, all round the workspace, or a whole program. */
  #isTooWide({ read = [], write = [], run, exact }: SuggestedRule): boolean {
    if (typeof run === "string") {
      const command = run.replace(/^(\w+=\S*( |$))+/, "");
      return !exact && (/^\S+$/.test(command) || RUNS_ANYTHING.test(command));
    }
    const folders = [homedir(), this.#workspace, this.#run.cwd];
    const opens = (path: string) => folders.some((folder) => folder && isInside(path, folder));
    return [read, write].flat().some((path) => path.startsWith("/") && opens(path));
  }

  #addNeeds({ command }: JsonObject): void {
    if (typeof command === "string") this.#drafts.push(...this.#needs.ofLine(command));
  }

  /** The run's workspace was on a runner, at another path than this one. */
  #moved(text: string): string {
    const { cwd } = this.#run;
    if (cwd.length < 2) return text;
    return text.replace(new RegExp(`${escapeRegExp(cwd)}(?![\\w.-])`, "g"), () => this.#workspace);
  }
}

/** What a command needs to do its work, beside a rule that lets it start. */
function needsUnder(policy: Policy) {
  const { workspace } = policy;
  const runs = new RunJudge(policy);
  const paths = pathRules(policy);

  /** A write rule for each of these files that lacks one and is not denied. */
  function toWrite(files: readonly string[], folder = workspace): SuggestedRule[] {
    return files.flatMap((file) => {
      const path = resolve(folder, file);
      const name = pathBelow(workspace, path);
      const lacking = name && !paths.canWrite(path) && !paths.isSealed(path, false);
      return lacking ? [{ write: escapeGlob(name) }] : [];
    });
  }

  /** The hosts and the files of an install, and the files of `rm`, `mv` and their like. */
  function toRun(command: ShellCommand): SuggestedRule[] {
    const [install] = spellingsOf(command.words, LANGUAGES).flatMap(
      (words) => installNeeds(words.map(({ text }) => text)) ?? [],
    );
    const { action, operands = [] } = changesOf(command.words) ?? {};
    const changed = action === "folder" ? [] : operands.slice(action === "copy" ? -1 : 0);
    const files = [...(install?.writes ?? []), ...changed.map(({ text }) => text)];
    const granted = runs.matching(command).flatMap(({ entry }) => entry.network ?? []);
    const reached = [...policy.settings.network, ...granted];
    const network = beyond(install?.hosts ?? [], reached, coversHost);
    const rule = network.length > 0 && runs.draft(command);
    return [...(rule ? [{ ...rule, network }] : []), ...toWrite(files, command.cwds[0])];
  }

  return { toWrite, ofLine: (text: string) => analyse(text, workspace).commands.flatMap(toRun) };
}
