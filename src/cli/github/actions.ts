/** What `agent context` and `agent publish` print, and how they exit. */
import { appendFileSync } from "node:fs";
import { GitHubError, Refusal } from "../../github/client.js";
import { type ContextOptions, context } from "../../github/context/context.js";
import { DECLINED } from "../../github/context/request.js";
import type { PublishOptions } from "../../github/publish/job.js";
import { publish } from "../../github/publish/publish.js";
import { inertJson, inertText } from "../../output/inert.js";
import { ConfigError, EXIT_CODES, messageOf } from "../../protocol/ending.js";
import { oneLine } from "../../util/text.js";

export function contextAction(options: ContextOptions): Promise<number> {
  return withExitCode(async () => {
    const result = await context(options, process.env);
    process.stdout.write(`${inertJson(result)}\n`);
    setOutputs(result);
    if (result.reason !== "requested") say(`No run: ${DECLINED[result.reason]}`);
  });
}

export function publishAction(events: string, options: PublishOptions): Promise<number> {
  return withExitCode(async () => {
    let refusal: Refusal | undefined;
    await publish(events, options, process.env, (outcome) => {
      process.stdout.write(`${inertJson(outcome)}\n`);
      const { kind, action, message, url, branch, commit } = outcome;
      if (action === "refused") refusal = new Refusal(message);
      if (url) setOutputs({ [`${kind.replace("-", "_")}_url`]: url });
      if (commit) setOutputs({ branch, commit });
    });
    if (refusal) throw refusal;
  });
}

async function withExitCode(work: () => Promise<void>): Promise<number> {
  try {
    await work();
    return EXIT_CODES.success;
  } catch (error) {
    // GraphQL fails with the status 200, so its errors pass the client by.
    const isGitHubs =
      error instanceof GitHubError || (error as Error).name === "GraphqlResponseError";
    if (!isGitHubs && !(error instanceof Refusal)) throw error;
    say(`${isGitHubs ? "error" : "refused"}: ${messageOf(error)}`);
    return isGitHubs ? EXIT_CODES.api_error : EXIT_CODES.denied;
  }
}

function say(text: string): void {
  process.stderr.write(`${inertText(oneLine(text, 2000))}\n`);
}

function setOutputs(values: object): void {
  const file = process.env.GITHUB_OUTPUT;
  const lines = Object.entries(values).map(
    ([name, value]) => `${name}=${oneLine(String(value ?? ""), 1000)}\n`,
  );
  try {
    if (file) appendFileSync(file, lines.join(""));
  } catch (error) {
    throw new ConfigError("usage", `Could not write GITHUB_OUTPUT: ${messageOf(error)}.`);
  }
}
