import { CostTracker } from "../engine/budget/cost-tracker.js";
import { type PriceSource, priceAdvice, unpricedMessage } from "../engine/budget/reservation.js";
import { TokenBudget } from "../engine/budget/token-budget.js";
import {
  isKnownModel,
  KNOWN_MODELS,
  newestOfFamily,
  retirementNotice,
} from "../model/catalogue.js";
import { modelNames } from "../model/names.js";
import type { ModelOptions } from "../model/options.js";
import { Replay } from "../model/replay.js";
import { ConfigError, refuse } from "../protocol/ending.js";
import type { Warn } from "../protocol/events.js";
import type { JournalEntry } from "../protocol/journal.js";
import { type CacheTtl, EFFORTS, type Model } from "../protocol/model.js";
import { nearest } from "../util/nearest.js";
import { surelyCallsModel } from "./input/task.js";
import type { LoadedRun } from "./load.js";

/** The model that answers, the caps on it, and where its journal goes. */
export interface MeteredModel {
  model: Model;
  cost: CostTracker;
  budget: TokenBudget;
  fallbackModel: string | undefined;
  failedModels: Set<string>;
  cacheTtl: CacheTtl;
  record(entry: JournalEntry): void;
  /** False once a replay has given its last reply. */
  canAnswer(): boolean;
  /** The id for the `model` of a sub-agent's file. Throws if the cost cap could not cover it. */
  resolveModel(name: string): string;
  /** The same for a flag's model, which is called too late for the service to find a typo. */
  knownModel(name: string, flag: string): string;
}

export async function connectModel(run: LoadedRun): Promise<MeteredModel> {
  const { recording, limits, chosen, state, policy } = run;
  const { client, fallbackModel } = run.options;
  const { prices, models } = policy.settings;
  const source = policy.ceiling ? "ceiling" : "policy";
  checkModels(models, source);
  const service = { provider: run.options.provider, env: run.env, prices, models };
  const { info } = modelNames(service);
  const replay = recording.replayed && new Replay(recording.replayed, info);
  const model =
    replay ??
    client ??
    (await provider(service, run).catch((error: unknown): Model => {
      if (surelyCallsModel(run.task) || !(error instanceof ConfigError)) throw error;
      return { info, call: () => Promise.reject(error) };
    }));

  // A cap that somebody set must hold to the cent, which a guess at a price cannot promise.
  const cost = new CostTracker(limits.cost_usd, { allowUnpriced: chosen.cost_usd === undefined });
  const priced = (id: string, mayBeUnpriced = cost.allowsUnpriced): string => {
    return mayBeUnpriced || model.info(id).price ? id : refuse(unpricedMessage(id, source));
  };
  const idOf = (name: string) => (model.info(name).price ? name : (newestOfFamily(name) ?? name));
  priced(state.model);
  const budget = new TokenBudget(limits.total_tokens);
  run.tally.add(() => ({
    usage: budget.usage,
    cost_usd: cost.totalUsd,
    cost_by_model: Object.fromEntries([...cost.byModel].map(([id, spend]) => [id, spend.costUsd])),
  }));

  return {
    model: withWarnings(model, source, run.events.warn),
    cost,
    budget,
    fallbackModel: fallbackModel && priced(fallbackModel),
    failedModels: new Set(),
    // A recording has no cache, and a host's own model gets no call that it did not ask for.
    cacheTtl: replay ? "5m" : (run.options.cacheTtl ?? (client ? "5m" : "auto")),
    // A user may name a model with no price. A project's file may not.
    resolveModel: (name) => priced(idOf(name), cost.limit === null),
    knownModel(name, flag) {
      const id = idOf(name);
      if (isKnownModel(id) || model.info(id).price) return priced(id);
      const near = nearest(name, [...KNOWN_MODELS, ...EFFORTS]);
      const fix = near ? `Did you mean ${near}?` : `${priceAdvice(source)}.`;
      return refuse(`${flag}: ${name} is no known model. ${fix}`);
    },
    canAnswer: () => !replay?.hasRunOut,
    record(entry) {
      recording.append(entry);
      const divergence = replay?.divergence(entry);
      if (divergence) run.abort({ reason: "replay_diverged", message: divergence });
    },
  };
}

function checkModels(models: Record<string, string>, source: PriceSource): void {
  for (const [id, known] of Object.entries(models)) {
    if (isKnownModel(known)) continue;
    const likely = newestOfFamily(known) ?? nearest(known, KNOWN_MODELS);
    const fix = likely ? `Did you mean ${likely}?` : `Give ${id} \`prices\` instead.`;
    throw new ConfigError(
      "policy",
      `The ${source}'s \`models\` has ${id} stand for ${known}, which is no known model. ${fix}`,
    );
  }
}

/** Warns once of each model that has no price or is near its end. */
function withWarnings(model: Model, source: PriceSource, warn: Warn): Model {
  const said = new Set<string>();
  const once: Warn = (code, message) => {
    if (!said.has(message)) warn(code, message);
    said.add(message);
  };
  function review(id: string): void {
    const notice = retirementNotice(id);
    if (notice) once("model_retiring", notice);
    const { price, answeredBy } = model.info(id);
    if (price) return;
    const name = answeredBy ? `${answeredBy}, which answered for ${id},` : id;
    once(
      "unknown_price",
      `The price of ${name} is unknown: cost_usd is null, and a cost cap counts it at the highest price that we know. ${priceAdvice(source)}.`,
    );
  }
  return {
    info: (id) => model.info(id),
    countTokens: model.countTokens?.bind(model),
    async call(request, options) {
      review(request.model);
      const reply = await model.call(request, options);
      review(request.model);
      return reply;
    },
  };
}

async function provider(service: ModelOptions, run: LoadedRun): Promise<Model> {
  const { createModel } = await import("../model/anthropic.js");
  return createModel({
    ...service,
    idleTimeoutMs: run.limits.idle_timeout_ms,
    debug: () => (run.state.debug ? run.debugLog.write : undefined),
    onSecret: run.secrets.add,
  });
}
