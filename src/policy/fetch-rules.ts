/** The decision on one `WebFetch` call. */
import type { Decision } from "../protocol/permission.js";
import { coversHost, PORT } from "./covers.js";
import type { Policy, Rule } from "./policy.js";
import { decide, deniedBy, quoted } from "./verdict.js";

export function judgeFetch({ allow, deny }: Policy, written: unknown): Decision {
  const url = typeof written === "string" && URL.canParse(written) ? new URL(written) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password) {
    return decide([{ refused: "The URL must start with https:// or http://, and hold no login." }]);
  }
  const name = url.hostname.replace(/\.+$/, "");
  const port = url.port || (url.protocol === "https:" ? "443" : "80");
  const what = `Fetching from ${quoted(url.host)}`;
  const bans = matching(deny.fetch, `${name}:${port}`);
  const ban = bans.find(({ entry }) => entry.stop) ?? bans[0];
  if (ban) return decide([deniedBy(ban, what)]);
  const [rule] = matching(allow.fetch, `${name}:${port}`);
  if (!rule) {
    const needs = { fetch: url.port || name === "localhost" ? `${name}:${port}` : name };
    return decide([{ refused: `${what} is denied: no fetch rule allows it.`, needs }]);
  }
  const addresses = allow.fetch
    .map(({ pattern }) => pattern.replace(PORT, ""))
    .filter((each) => /^(localhost|[\d.]+|\[.*\])$/.test(each))
    .filter((each) => matching(allow.fetch, `${each}:${port}`).some(namesOneHost))
    .filter((each) => matching(deny.fetch, `${each}:${port}`).length === 0)
    .flatMap((each) => (each === "localhost" ? ["127.0.0.1", "::1"] : each.replace(/[[\]]/g, "")));
  return { ...decide([{ rule }]), readOnly: true, addresses };
}

function matching(rules: readonly Rule<string>[], host: string): Rule<string>[] {
  return rules.filter(
    ({ pattern, except }) =>
      coversHost(pattern, host) && !except.some((each) => coversHost(each.pattern, host)),
  );
}

function namesOneHost({ pattern }: Rule<string>): boolean {
  return pattern !== "all" && !pattern.includes("*");
}
