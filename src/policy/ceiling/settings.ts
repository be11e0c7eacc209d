/** What a ceiling leaves of a policy's settings. */
import { type PolicySettings, SANDBOX_MODES } from "../../protocol/settings.js";
import { coversHost, coversName, inBoth } from "../covers.js";
import type { Policy } from "../policy.js";

/** The limits stay as they are: flags count too, so `limitsUnder` cuts them last. */
export function underCeiling(policy: Policy, ceiling: Policy): Policy {
  const [asked, most] = [policy.settings, ceiling.settings];
  const settings: PolicySettings = {
    env: inBoth(asked.env, most.env, coversName),
    unmask: inBoth(asked.unmask, most.unmask, coversName),
    network: inBoth(asked.network, most.network, coversHost),
    sandbox:
      SANDBOX_MODES.findLast((mode) => mode === asked.sandbox || mode === most.sandbox) ??
      most.sandbox,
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
