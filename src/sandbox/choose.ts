/** Which sandbox a run gets. A policy that none can enforce is refused before a model call is paid for. */
import { relative } from "node:path";
import { ConfigError, messageOf } from "../protocol/ending.js";
import { oneLine } from "../util/text.js";
import { type NoIsolation, probe } from "./bubblewrap/probe.js";
import type { ShellSetup } from "./setup.js";

export async function chooseIsolation(setup: ShellSetup): Promise<ShellSetup["isolation"]> {
  const { sandbox, network } = setup.settings;
  if (sandbox === "off") return undefined;
  const found = await probe(setup.findProgram);
  if (!("bwrap" in found)) return withoutBubblewrap(setup, found);
  if (network.length > 0) (await import("./network/network.js")).forwardedPorts(network);
  if (setup.paths.readDenies.length > 0) await historiesOf(setup);
  return found;
}

export const historiesOf = async (setup: ShellSetup) =>
  (await import("./git/search.js")).hiddenHistories(setup);

async function withoutBubblewrap(setup: ShellSetup, { problem, fix }: NoIsolation) {
  const { sandbox } = setup.settings;
  const refusal = (cause: string, otherwise: string) =>
    new ConfigError(
      "sandbox",
      `Commands need a sandbox, but ${problem}${cause}. ${fix.replace(/\.$/, "")}. ${otherwise}`,
    );
  if (sandbox === "required") {
    throw refusal("", "Where that cannot be, `sandbox: confined` falls back on Landlock.");
  }
  const { chooseLandlock, describeLacks, whatStaysPossible } = await import("./landlock/probe.js");
  const landlock = await chooseLandlock(setup).catch((error: unknown) => ({
    unfit: `cannot be used (${oneLine(messageOf(error), 200)}; it needs Linux 5.13 or later)`,
    confinedWorks: false,
  }));
  if (!("unfit" in landlock)) {
    setup.warn(
      "sandbox_limits",
      `Commands run under Landlock, because ${problem}. They can still ${whatStaysPossible(landlock.abi, setup).join("; ")}. ${describeLacks(landlock.abi)}`,
    );
    return landlock;
  }
  if (sandbox === "confined" || !setup.onlyReads) {
    const confined = landlock.confinedWorks ? "`sandbox: confined` accepts that, and " : "";
    const otherwise = `In the policy, ${confined}\`sandbox: off\` runs the model's code unconfined.`;
    throw refusal(`, and Landlock ${landlock.unfit}`, otherwise);
  }
  // With no mounts, git's variables hide what is committed. They serve one repository.
  const inner = (await historiesOf(setup))
    .map(({ repository }) => repository.root)
    .find((root) => root !== setup.repository?.root);
  if (inner) {
    const cause = `, and git would show the denied files of ${relative(setup.workspace, inner)}`;
    throw refusal(cause, "In the policy, `sandbox: off` accepts that.");
  }
  setup.warn(
    "no_sandbox",
    `Commands run without a sandbox, because ${problem}. The policy allows only those that read. ${fix}`,
  );
  return undefined;
}
