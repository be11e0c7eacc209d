/** What a policy and its ceiling both allow. */

import type { Limits } from "../../protocol/events.js";
import type { Decision, EnvSpan, Grants, PathRules } from "../../protocol/permission.js";
import { type PolicySettings, SANDBOX_MODES } from "../../protocol/settings.js";
import { beyond, type Covers, coversHost, coversName, inBoth } from "../covers.js";
import type { Policy } from "../policy.js";

export function decisionOfBoth(policy: Policy, own: Decision, ceiling: Decision): Decision {
  if (ceiling.decision === "deny" && (ceiling.stop || !own.stop)) {
    // No rule of the policy could help, so none is suggested.
    return { ...ceiling, reason: `The ceiling refuses this. ${ceiling.reason}`, suggestion: null };
  }
  if (own.decision === "deny") {
    const suggestion = ceiling.decision === "deny" ? null : (own.suggestion ?? null);
    return { ...own, reason: `The policy refuses this. ${own.reason}`, suggestion };
  }
  const granted = own.grants && ceiling.grants && grantsOfBoth(policy, own.grants, ceiling.grants);
  const note = [own.note ?? ceiling.note, granted?.note].filter(Boolean).join(" ");
  return {
    ...own,
    ...(own.addresses && {
      addresses: own.addresses.filter((address) => ceiling.addresses?.includes(address)),
    }),
    ...(granted && { grants: granted.grants }),
    ...(note && { note }),
  };
}

/** Either side may give a thing to every command, or by a rule to this one. */
function grantsOfBoth(policy: Policy, own: Grants, most: Grants): { grants: Grants; note: string } {
  const cut: string[] = [];
  const both = (key: "env" | "network", covers: Covers) => {
    const allowed = [...most[key], ...(policy.ceiling?.settings[key] ?? [])];
    const left = inBoth([...own[key], ...(policy.asked?.[key] ?? [])], allowed, covers);
    cut.push(...beyond(own[key], allowed, covers));
    return beyond(left, policy.settings[key], covers);
  };
  const [env, network] = [both("env", coversName), both("network", coversHost)];
  const isInCeiling = ({ start }: EnvSpan) =>
    most.envSpans?.some((it) => it.start === start) ?? true;
  const envSpans = own.envSpans?.filter(isInCeiling) ?? most.envSpans;
  const gitWrite = own.gitWrite && most.gitWrite;
  return {
    grants: { env, network, gitWrite, ...(envSpans && { envSpans }) },
    note: cut.length > 0 ? `The ceiling limits this call's grant of ${cut.join(", ")}.` : "",
  };
}

export function pathsOfBoth(own: PathRules, ceiling: PathRules): PathRules {
  const within = (some: PathRules, others: PathRules) =>
    some.outside.flatMap((rule) => {
      if (rule.access === "deny") return [rule];
      const same = others.outside.filter(({ path }) => path === rule.path);
      const opens = (access: "read" | "write", allows: (path: string) => boolean) =>
        same.some((other) => other.access === access) || allows(rule.path);
      if (opens("write", others.canWrite)) return [rule];
      return opens("read", others.canRead) ? [{ ...rule, access: "read" as const }] : [];
    });
  return {
    canRead: (path) => own.canRead(path) && ceiling.canRead(path),
    canWrite: (path) => own.canWrite(path) && ceiling.canWrite(path),
    isScratch: (path) => own.isScratch(path) && ceiling.isScratch(path),
    isHidden: (path, isFolder) => own.isHidden(path, isFolder) || ceiling.isHidden(path, isFolder),
    isSealed: (path, isFolder) => own.isSealed(path, isFolder) || ceiling.isSealed(path, isFolder),
    isDenied: (path, isFolder) => own.isDenied(path, isFolder) || ceiling.isDenied(path, isFolder),
    readDenies: [...own.readDenies, ...ceiling.readDenies],
    outside: [...within(own, ceiling), ...within(ceiling, own)],
  };
}

/** Each limit that a ceiling sets, as the lower of its value and the one in `limits`. */
export function limitsUnder({ ceiling }: Policy, limits: Partial<Limits>): Partial<Limits> {
  if (!ceiling) return {};
  const lower = Object.fromEntries(
    Object.entries(ceiling.settings.limits).flatMap(([name, most]) =>
      most == null ? [] : [[name, Math.min(most, limits[name as keyof Limits] ?? most)]],
    ),
  );
  return { ...lower, ...limitsUnder(ceiling, { ...limits, ...lower }) };
}

/** The settings that a ceiling leaves. Flags count among the limits, so `limitsUnder` cuts those. */
export function underCeiling(policy: Policy, ceiling: Policy | undefined): Policy {
  if (!ceiling) return policy;
  const [asked, most] = [policy.settings, ceiling.settings];
  const isLooser = SANDBOX_MODES.indexOf(asked.sandbox) < SANDBOX_MODES.indexOf(most.sandbox);
  const settings: PolicySettings = {
    env: inBoth(asked.env, most.env, coversName),
    unmask: inBoth(asked.unmask, most.unmask, coversName),
    network: inBoth(asked.network, most.network, coversHost),
    sandbox: isLooser ? most.sandbox : asked.sandbox,
    limits: asked.limits,
    testFiles: [...asked.testFiles.filter((glob) => !glob.startsWith("!")), ...most.testFiles],
    // A low price would lift the cost cap.
    prices: most.prices,
    models: most.models,
    // Hooks and servers run outside the sandbox, so only the ceiling says what they are.
    hooks: most.hooks,
    mcp: most.mcp.filter(({ name }) => asked.mcp.some((server) => server.name === name)),
  };
  return { ...policy, files: [...policy.files, ...ceiling.files], settings, ceiling, asked };
}
