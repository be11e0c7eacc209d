/** What a job must do to set the project up and judge a patch. */
import type { Step } from "./stacks/stack.js";

const WARM = "Fill the caches for the offline sandbox, then undo any edits";
/** Has git ignore the untracked files, which later commands may need. */
const KEEP = `keep() { git ls-files -o --directory --full-name --exclude-standard | sed 's,^,/,' >> "$(git rev-parse --git-path info/exclude)"; }; keep`;
/** A new file may be a report, or what the commit lacks. A new folder or lockfile may hold what was fetched. */
const TIDY = "git restore -SW :/; git clean -fq -e '*.lock'; keep";

export class Plan {
  runsOn?: string;
  /** What actions/checkout must be told. */
  checkout: Record<string, unknown> = {};
  services: Record<string, object> = {};
  /** The job's variables. `variables` names those that its steps set. */
  env: Record<string, string> = {};
  variables: string[] = [];
  /** Where the services listen on the runner. */
  ports: string[] = [];
  steps: Step[] = [];
  /** Commands, from the workspace. An upgrade is proved by running `installs` again. */
  installs: string[] = [];
  setup: string[] = [];
  prove: string[] = [];
  /** What the proof runs, with the commands of the scripts that it calls. */
  commands: string[] = [];
  /** The commands of `prove` that run tests, and whether the proof can count any of those. */
  tests: string[] = [];
  isCounted = false;
  /** The workflows that run the checks, each with whether a push starts it. */
  watched = new Map<string, boolean>();
  /** Whether a workflow that cannot be read may run more checks. */
  lacksChecks = false;
  /** Whether a job that is taken needs what another job builds. */
  needsArtifact = false;
  /** For the user: what came from where, what did not, and what may be wrong. */
  taken: string[] = [];
  left: string[] = [];
  doubts: string[] = [];

  /** `prefix` is the workspace's path from the repository's root. */
  constructor(readonly prefix: string) {}

  /** Runs a command once in the job. It may fail, and a formatter must not mend the checkout. */
  warm(command: string): void {
    const earlier = this.steps.at(-1)?.name === WARM ? this.steps.pop()?.run : undefined;
    const lines = earlier?.split("\n").slice(0, -1) ?? [KEEP];
    // With the Develocity plugin, Gradle publishes a scan unless it is told not to.
    const quiet = command.replace(/(?<=(^|[&;(] )\S*\bgradlew?) /g, " --no-scan ");
    const run = [...lines, `( ${quiet} ) || true`, TIDY].join("\n");
    this.steps.push({ name: WARM, run, "working-directory": this.prefix || undefined });
  }
}
