/** A run's events folded into steps: what the transcript, the traces and the trajectory show. */
import * as z from "zod/mini";
import { usage as loggedUsage } from "../../protocol/event-schema.js";
import { SECOND_OPINION } from "../../protocol/events.js";
import { deeperThan, isJsonObject, type JsonObject } from "../../protocol/messages.js";
import { noUsage, totalCost, totalUsage, type Usage } from "../../protocol/model.js";
import { clip, mapStrings } from "../../util/text.js";
import { modelLine, trialLine } from "../run-record.js";

export const MAX_DEPTH = 1000;

/** A field that should hold a name or a number, as text. `String` throws on some objects. */
export function word(value: unknown): string {
  return typeof value === "string" || typeof value === "number" ? String(value) : "";
}

/** Milliseconds since the epoch. */
export interface Period {
  start: number;
  end: number;
}

/** What one model call used. */
export interface Spend {
  model: string;
  usage: Usage;
  cost_usd: number | null;
}

export interface Call extends Period {
  id: string;
  name: string;
  input: JsonObject;
  denial?: { reason: string; suggestion: string };
  /** Absent if the log ends first. */
  result?: { content: string; is_error: boolean };
  /** The steps of the sub-agent that this call started. */
  steps: Step[];
}

export interface Turn extends Period {
  kind: "turn";
  number: number;
  /** Absent if the model call failed, or the log ends first. */
  reply?: Spend & { text: string; stop_reason: string };
  retries: { at: number; message: string }[];
  calls: Call[];
}

export interface GateStep extends Period {
  kind: "gate";
  name: string;
  passed: boolean;
  detail: string;
}

/** Only a `message` went to the model. `upkeep` is work on the conversation itself. */
export interface Remark extends Period {
  kind: "message" | "note" | "warning" | "upkeep";
  label: string;
  text: string;
  /** The model call that upkeep took. */
  spend?: Spend;
}

export type Step = Turn | GateStep | Remark;

/** The main loop, or a sub-agent. */
interface Agent {
  steps: Step[];
  turn?: Turn;
  /** When the agent's last step ended, which is when the next could begin. */
  freeAt: number;
}

const spend = z.object({ model: z.string(), usage: loggedUsage, cost_usd: z.nullable(z.number()) });

export class Timeline implements Period {
  readonly steps: Step[] = [];
  /** Both are 0 until an event with a time has come. */
  start = 0;
  end = 0;
  readonly #main: Agent = { steps: this.steps, freeAt: 0 };
  readonly #subAgents = new Map<unknown, Agent>();

  /** Each text is cut to `maxChars` as it comes, so that a view holds no more than it shows. */
  constructor(private readonly maxChars = Infinity) {}

  add(event: JsonObject): void {
    this.end = Math.max(this.end, Date.parse(word(event.ts)) || 0);
    this.start ||= this.end;
    // The second opinion's steps are shown as a sub-agent's, under a call that its verdict ends.
    const opinion = { id: SECOND_OPINION, name: SECOND_OPINION };
    if (event.parent_id === opinion.id && !this.#subAgents.has(opinion.id)) {
      this.#beginCall(opinion, this.#main);
    } else if (event.type === "gate" && event.name === opinion.name) {
      const duration_ms = this.end - this.#main.freeAt;
      this.#endCall({ ...opinion, content: event.detail, duration_ms }, this.#main);
    }
    const agent = this.#subAgents.get(event.parent_id) ?? this.#main;
    if (this.#addWork(event, agent)) agent.freeAt = this.end;
    else this.#addAside(event, agent);
  }

  #addWork(event: JsonObject, agent: Agent): boolean {
    const period = { start: agent.freeAt || this.end, end: this.end };
    switch (event.type) {
      case "turn_start":
        this.#beginTurn(event, agent);
        return true;
      case "assistant": {
        const turn = agent.turn && !agent.turn.reply ? agent.turn : this.#beginTurn(event, agent);
        turn.end = this.end;
        turn.reply = {
          ...(z.safeParse(spend, event).data ?? { model: "", usage: noUsage(), cost_usd: null }),
          text: this.#text(event.text),
          stop_reason: word(event.stop_reason),
        };
        return true;
      }
      case "tool_result":
        this.#endCall(event, agent);
        return true;
      case "gate": {
        const verdict = { passed: event.passed === true, detail: this.#text(event.detail) };
        agent.steps.push({ kind: "gate", name: word(event.name), ...verdict, ...period });
        return true;
      }
      case "compaction": {
        const text = `The history was compacted from ${word(event.tokens_before)} to ${word(event.tokens_after)} tokens.`;
        agent.steps.push(upkeep("compaction", text, event, period));
        return true;
      }
      default:
        return false;
    }
  }

  #addAside(event: JsonObject, agent: Agent): void {
    const now = { start: this.end, end: this.end };
    const remark = (kind: Remark["kind"], label: unknown, text: unknown) =>
      agent.steps.push({ kind, label: word(label), text: this.#text(text), ...now });
    const { type } = event;
    if (type === "tool_call") this.#beginCall(event, agent);
    else if (type === "permission") this.#judgeCall(event, agent);
    else if (type === "retry" && agent.turn && !agent.turn.reply) {
      agent.turn.retries.push({ at: this.end, message: this.#text(event.message) });
    } else if (type === "retry") remark("note", "retry", event.message);
    else if (type === "user_message") remark("message", event.kind, event.text);
    else if (type === "cache_refresh") {
      agent.steps.push(upkeep(type, "The prompt cache was kept alive.", event, now));
    } else if (type === "warning") remark("warning", event.code, event.message);
    else if (type === "attempt") {
      const chosen = { model: word(event.model), effort: word(event.effort) };
      remark("note", `Attempt ${word(event.attempt)}`, modelLine(chosen));
    } else if (type === "trial") {
      remark("note", "Proof", trialLine(word(event.purpose), event));
    } else if (type === "command") remark("note", `/${word(event.name)}`, event.text);
    else if (type === "side_answer") remark("note", "side answer", event.text);
    else if (type === "hook" && event.outcome !== "ok") {
      remark("note", `${word(event.event)} hook ${word(event.outcome)}`, event.message);
    }
  }

  #beginTurn(event: JsonObject, agent: Agent): Turn {
    const number = Number(word(event.turn)) || (agent.turn?.number ?? 0) + 1;
    agent.turn = { kind: "turn", number, retries: [], calls: [], start: this.end, end: this.end };
    agent.steps.push(agent.turn);
    return agent.turn;
  }

  #beginCall(event: JsonObject, agent: Agent): void {
    const input = isJsonObject(event.input) && !deeperThan(MAX_DEPTH, event.input) && event.input;
    const call: Call = {
      id: word(event.id),
      name: word(event.name),
      input: mapStrings(input || {}, (text) => clip(text, Math.max(this.maxChars, 100))),
      steps: [],
      start: this.end,
      end: this.end,
    };
    (agent.turn ?? this.#beginTurn(event, agent)).calls.push(call);
    // A sub-agent starts no other, so steps nest only once.
    if (agent === this.#main) this.#subAgents.set(event.id, { steps: call.steps, freeAt: 0 });
  }

  #judgeCall(event: JsonObject, agent: Agent): void {
    const call = openCall(event, agent);
    if (!call) return;
    call.start = call.end = this.end;
    if (event.decision !== "deny") return;
    call.denial = { reason: this.#text(event.reason), suggestion: this.#text(event.suggestion) };
  }

  /** Results come in the model's order, so one may be logged long after its call was over. */
  #endCall(event: JsonObject, agent: Agent): void {
    const call = openCall(event, agent);
    if (!call) return;
    const ms = Math.max(Number(word(event.duration_ms)) || 0, 0);
    const waitedItsTurn = agent.freeAt > call.start && agent.freeAt + ms <= this.end + 1;
    if (waitedItsTurn) call.start = agent.freeAt;
    call.end = Math.min(call.start + ms, this.end);
    call.result = { content: this.#text(event.content), is_error: event.is_error === true };
    this.#subAgents.delete(event.id);
  }

  #text(value: unknown): string {
    return typeof value === "string" && this.maxChars > 0 ? clip(value, this.maxChars) : "";
  }
}

function upkeep(label: string, text: string, event: JsonObject, period: Period): Remark {
  return { kind: "upkeep", label, text, spend: z.safeParse(spend, event).data, ...period };
}

function openCall(event: JsonObject, agent: Agent): Call | undefined {
  return agent.turn?.calls.findLast((call) => call.id === event.id && !call.result);
}

/** What the model calls of these steps used, those of sub-agents and compactions included. */
export function spendOf(steps: readonly Step[]): Omit<Spend, "model"> {
  const spends = steps
    .flatMap((step) => {
      if (step.kind === "turn") return [step.reply, ...step.calls.map((it) => spendOf(it.steps))];
      return step.kind === "upkeep" ? step.spend : undefined;
    })
    .filter((it) => it !== undefined);
  return { usage: totalUsage(spends), cost_usd: totalCost(spends.map((it) => it.cost_usd)) };
}
