/** What each kind of publication is given, and what it gives back. */
import type { LoggedRun } from "../../output/report/read-log.js";
import type { Environment } from "../../util/variables.js";
import type { Build } from "../build.js";
import type { GitHub } from "../client.js";

export type Kind = "pull-request" | "push" | "labels" | "review" | "rerun" | "issue" | "comment";

export interface PublishOptions {
  as: Kind[];
  number?: number | undefined;
  head?: string | undefined;
  patch?: string | undefined;
  base?: string | undefined;
  branch?: string | undefined;
  title?: string | undefined;
  label?: string[] | undefined;
  allowHost?: string[] | undefined;
  key: string;
  sign?: boolean | undefined;
  signoff?: boolean | undefined;
  ready?: boolean | undefined;
  dryRun?: boolean | undefined;
}

/** An option that was not given is empty here. Those that each kind needs were checked before. */
export interface Job extends PublishOptions {
  number: number;
  head: string;
  patch: string;
  github: GitHub;
  env: Environment;
  run: LoggedRun;
  /** The failed workflow run that started this one. */
  build?: Build | undefined;
  /** The hosts that a link may lead to. */
  hosts: string[];
  /** What was done so far that the comment or the issue should tell. */
  notices: string[];
  /** How the patch fared, once it was to be published. */
  landed?: Outcome;
}

/** One line of the command's output. A dry run has null for what only GitHub could tell. */
export interface Outcome {
  kind: Kind;
  action: "created" | "updated" | "unchanged" | "skipped" | "refused";
  /** Why it was skipped or refused, or how it differs from what was asked. */
  message?: string;
  url?: string | null;
  number?: number | null;
  branch?: string;
  commit?: string | null;
  labels?: string[];
  findings?: number;
  /** The review threads that have a reply from this run. */
  threads?: number[];
}
