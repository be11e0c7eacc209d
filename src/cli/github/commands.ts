import { type Command, InvalidArgumentError } from "commander";
import type { ContextOptions } from "../../github/context/context.js";
import type { Kind, PublishOptions } from "../../github/publish/job.js";
import { many } from "../options.js";

const KINDS: readonly Kind[] = [
  "comment",
  "review",
  "labels",
  "pull-request",
  "push",
  "issue",
  "rerun",
];
const DEFAULT_KEY = "default";
/** The rules of `git check-ref-format`, but that a slash may end the name. */
const BRANCH = /^(?![-./])(?!.*(?:\.\.|\/[./]|@\{|\.lock(?:\/|$)|\.$))[^\s\p{Cc}~^:?*[\\]{1,200}$/u;

export function addGitHubCommands(program: Command): void {
  const key = matching(/^.{1,200}$/, "a name of at most 200 characters");
  program
    .command("context")
    .description(
      "Turn a GitHub event into a task and its files, and say whether a run should start",
    )
    .requiredOption("--out <folder>", "where to write task.txt, context.md and the other files")
    .option(
      "--trigger <phrase>",
      "the phrase, label or @assignee that asks for a run",
      matching(/^\S(?:.*\S)?$/, "a phrase such as /agent"),
    )
    .option("--allow-actor <login>", "a bot or reader who may start a run; * is any person", many)
    .option("--allow-forks", "also start a run on a fork's code")
    .option(
      "--daily-runs <n>",
      "start no run past so many in 24 hours, in this workflow",
      (value) => Number(matching(/^[1-9]\d{0,3}$/, "a number from 1 to 9999")(value)),
    )
    .option("--progress", "post a comment which says that work has begun")
    .option("--key <name>", "names that comment, as for agent publish", key, DEFAULT_KEY)
    .action(async (options: ContextOptions) => {
      process.exitCode = await (await import("./actions.js")).contextAction(options);
    });

  const kind = matching(new RegExp(`^(?:${KINDS.join("|")})$`), `one of ${KINDS.join(", ")}`);
  const number = matching(/^[1-9]\d{0,8}$/, "the number of an issue or pull request");
  const host = matching(/^(?:\*\.)?[\w.-]+$/, "a host such as docs.example.com or *.example.com");
  const head = matching(/^[\da-f]{40}$/i, "a commit's full SHA");
  program
    .command("publish")
    .description(
      "Carry a run's result to GitHub: a comment, a review, an issue, its patch and more",
    )
    .argument("<events>", "the file that holds the stdout of agent run; - is stdin")
    .requiredOption("--as <kind>", `${KINDS.join(", ")}; may be repeated`, each(kind))
    .option("--number <n>", "the issue or pull request", (value) => Number(number(value)))
    .option("--head <sha>", "the pull request's commit that the run saw", (value) =>
      head(value).toLowerCase(),
    )
    .option("--patch <file>", "the run's patch, for pull-request and push")
    .option("--base <branch>", "what a new pull request is for (default: the workflow's branch)")
    .option(
      "--branch <name>",
      "the new branch's name, or its prefix if it ends in / (default: checkrein/)",
      matching(BRANCH, "a branch's name such as fix/login, or a prefix such as fix/"),
    )
    .option(
      "--title <text>",
      "of the commit and pull request (default: the answer's start)",
      matching(/^.{1,256}$/, "one line of at most 256 characters"),
    )
    .option("--sign", "let GitHub make the commit, and sign it")
    .option("--signoff", "add Signed-off-by to the commit")
    .option("--ready", "open the pull request for review, not as a draft")
    .option("--label <name>", "a label that the run may set", many)
    .option("--allow-host <host>", "keep links to this host live, beside GitHub's", each(host))
    .option(
      "--key <name>",
      "runs with one key share a comment, and repeat no finding",
      key,
      DEFAULT_KEY,
    )
    .option("--dry-run", "print what would be done, and change nothing")
    .action(async (events: string, options: PublishOptions) => {
      process.exitCode = await (await import("./actions.js")).publishAction(events, options);
    });
}

function each(parse: (value: string) => string): (value: string, earlier?: string[]) => string[] {
  return (value, earlier = []) => [...earlier, parse(value)];
}

function matching(pattern: RegExp, expected: string): (value: string) => string {
  return (value) => {
    if (!pattern.test(value)) throw new InvalidArgumentError(`Expected ${expected}.`);
    return value;
  };
}
