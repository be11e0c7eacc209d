import { isAbsolute, normalize } from "node:path";
import { list, name, toggle } from "../util/option.js";
import { refuseEmpty } from "./command.js";
import { type GateDefinition, refuse } from "./gate.js";
import type { ProofFlags } from "./proof-gates.js";

export const prove: GateDefinition<ProofFlags, { verify?: string[] }> = {
  options: {
    prove: {
      value: list("command"),
      help: "a command that must exit 0 on a clean copy with the patch applied, and the tests intact",
    },
    testReport: { value: name("glob"), help: "the JUnit XML that the --prove commands write" },
    allowTestChanges: { value: toggle, help: "only warn if the proof needs a change to the tests" },
    requireFix: { value: toggle, help: "the --prove commands must fail without the change" },
    onlyIfChanged: { value: toggle, help: "leave out --verify and --prove if nothing changed" },
  },
  async create(flags, context) {
    const { prove: commands = [], testReport, requireFix, onlyIfChanged } = flags;
    const { git } = context.changes;
    const needsGit = (flag: string): never =>
      refuse(`${flag} needs a git repository. Check the project out with git.`);
    if (onlyIfChanged && commands.length + (flags.verify?.length ?? 0) === 0) {
      refuse("--only-if-changed has no gate to leave out. Add --prove or --verify.");
    }
    if (onlyIfChanged && !git) needsGit("--only-if-changed");
    if (commands.length === 0) {
      const given = {
        "--test-report": testReport,
        "--allow-test-changes": flags.allowTestChanges,
        "--require-fix": requireFix,
      };
      for (const [flag, value] of Object.entries(given)) {
        if (value) refuse(`${flag} needs --prove. Add a command, as in --prove 'npm test'.`);
      }
      return [];
    }
    refuseEmpty("--prove", commands);
    if (!git) return needsGit("--prove");
    if (
      testReport &&
      (isAbsolute(testReport) || /^(?:\.\.(?:\/|$)|~\/)/.test(normalize(testReport)))
    ) {
      refuse(
        `--test-report ${testReport} is not a path from the workspace. Have the commands write the report there, as in --test-report junit.xml.`,
      );
    }
    if (requireFix && !onlyIfChanged && context.staysInPlan) {
      refuse("--require-fix cannot pass under --plan. Add --follow-up '/plan off' and a task.");
    }
    const { proofGates } = await import("./proof-gates.js");
    return proofGates({ ...flags, prove: commands }, context, git);
  },
};
