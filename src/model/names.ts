import type { ModelInfo } from "../protocol/model.js";
import { isRegionalOnBedrock, modelInfo, newestOfFamily, plainName } from "./catalogue.js";
import { isGateway, type ModelOptions } from "./options.js";

/** What a user's name for a model means on this service. */
export function modelNames(options: ModelOptions) {
  const { provider = "anthropic", env = process.env, prices = {}, models = {} } = options;
  // A gateway's or a deployment's `sonnet` is whatever its owner made it.
  const hasOwnNames = provider === "foundry" || isGateway(provider, env);
  /** The id that the service knows a model by. */
  const sent = (id: string): string => (hasOwnNames ? id : (newestOfFamily(id) ?? id));
  /** The id that our catalogue knows it by. */
  const known = (id: string): string => (Object.hasOwn(models, id) && models[id]) || sent(id);
  const standIns = new Map<string, string>();
  function listed(id: string, isRegional?: boolean): ModelInfo {
    const name = known(id);
    const ownPrice = Object.hasOwn(prices, id) && prices[id];
    const regional = isRegional ?? isRegionalOnBedrock(name.includes("anthropic.") ? name : id);
    const info = modelInfo(name, prices, regional);
    return ownPrice ? { ...info, price: ownPrice } : info;
  }
  const outputPrice = (id: string): number => listed(id, false).price?.output ?? Infinity;
  return {
    sent,
    known,
    info(id: string, isRegional?: boolean): ModelInfo {
      const info = listed(id, isRegional);
      const answeredBy = standIns.get(id);
      if (!answeredBy) return info;
      const { price } = listed(answeredBy, isRegional ?? isRegionalOnBedrock(id));
      return { ...info, price, answeredBy };
    },
    /** Takes note of the model that a reply names. If that is dearer, its price holds from now on. */
    answered(id: string, by: string): void {
      const isUsersOwn = [id, plainName(id)].some(
        (name) => Object.hasOwn(prices, name) || Object.hasOwn(models, name),
      );
      if (!isUsersOwn && outputPrice(by) > outputPrice(standIns.get(id) ?? id))
        standIns.set(id, by);
    },
  };
}
