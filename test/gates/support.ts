import { createGates } from "../../src/gates/gates.js";

/** Gates with the two things that the engine does to them: calls, and a stop. */
export async function gatesWith(options = {}) {
  const gates = await createGates(options, {
    maxRepairs: 3,
    toolTimeoutMs: 1000,
    shell: { stopJobs: async () => {} },
    teardown: { defer() {} },
    workspace: "/repo/app",
    planMode: () => false,
    offersCall: () => true,
    provesCall: (pattern, _name, input) => input.command === pattern,
    changes: {
      current: async () => ({ changed: [], violations: [] }),
      git: { unresolved: async () => [] },
    },
    ...options,
  });
  return {
    ...gates,
    send: (report) => gates.reportTool.run({ outcome: "pass", summary: "Done", ...report }, {}),
    ran: (name, input = {}, isError = false) => gates.observer.after({ name, input }, { isError }),
    async failures() {
      const failed = [];
      for (const gate of gates.checks) {
        const verdict = await gate.check({});
        if (verdict?.passed === false) failed.push({ reason: verdict.ending.reason, ...verdict });
      }
      return failed;
    },
  };
}
