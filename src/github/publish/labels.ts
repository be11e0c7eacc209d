import { passed } from "../../output/run-record.js";
import { addLabelsTo, labelsOn } from "../api/issues.js";
import { knownLabels } from "../api/repository.js";
import type { Job, Outcome } from "./job.js";

/** Adds those of the output's labels that the workflow allows. It never creates or removes one. */
export async function addLabels(job: Job): Promise<Outcome> {
  const skipped = (message: string): Outcome => ({ kind: "labels", action: "skipped", message });
  if (!passed(job.run)) return skipped("The run did not pass.");
  const asked = (job.run.output as { labels?: unknown } | null)?.labels;
  if (!Array.isArray(asked))
    return skipped('The output has no list "labels". See --output-schema.');
  const allowed = (job.label ?? []).filter((name) => isAmong(asked, name));
  if (allowed.length === 0) return skipped("The output has no label that --label allows.");

  const labels = (await knownLabels(job.github)).filter((name) => isAmong(allowed, name));
  const unknown = allowed.filter((name) => !isAmong(labels, name));
  const message = `The repository has no label ${unknown.join(", ")}. Create it first.`;
  if (labels.length === 0) return skipped(message);

  const present = await labelsOn(job.github, job.number);
  const isNew = labels.some((name) => !present.includes(name));
  if (isNew && !job.dryRun) await addLabelsTo(job.github, job.number, labels);
  const action = isNew ? "updated" : "unchanged";
  return { kind: "labels", action, labels, ...(unknown.length > 0 && { message }) };
}

/** GitHub's labels know no letter case. */
function isAmong(names: readonly unknown[], name: string): boolean {
  return names.some((each) => String(each).toLowerCase() === name.toLowerCase());
}
