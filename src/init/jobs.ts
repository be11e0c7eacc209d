/** The jobs of `agent init --job`. Each is one of the examples, fitted to the project. */

export interface Job {
  /** The job's folder in `examples/`. */
  example: string;
  /** A job that changes nothing keeps the example's policy, which fits any project. */
  changes: "nothing" | "code" | "dependencies";
  /** Further files of the example, by the input that names each. */
  files?: Record<string, string>;
  /** What the user must still do. */
  next: string[];
}

export const OPENS_PULL_REQUESTS =
  'Under Settings, Actions, General, turn on "Allow GitHub Actions to create and approve pull requests".';
const MERGE_FIRST =
  "Merge these files before you try it: the workflow reads its policy from the base branch.";

export const JOBS = {
  fix: { example: "fix-build", changes: "code", next: [OPENS_PULL_REQUESTS] },
  review: { example: "review", changes: "code", next: [MERGE_FIRST] },
  bot: {
    example: "bot",
    changes: "code",
    next: [OPENS_PULL_REQUESTS, MERGE_FIRST, 'To start it, comment "/agent fix this" on an issue.'],
  },
  triage: {
    example: "triage",
    changes: "nothing",
    files: { "output-schema": "triage.schema.json" },
    next: ["Put your own labels in triage.schema.json, and under `label` in the workflow."],
  },
  prove: { example: "prove", changes: "code", next: [] },
  upgrade: { example: "upgrade", changes: "dependencies", next: [OPENS_PULL_REQUESTS] },
} satisfies Record<string, Job>;

export type JobName = keyof typeof JOBS;
