import { TOOLCHAIN_VARIABLES } from "../toolchains/table.js";
import { anyOf } from "../util/text.js";
import type { Environment } from "../util/variables.js";

/** Each names a file or folder of trusted certificates. */
export const CERTIFICATE_VARIABLES = [
  "SSL_CERT_FILE",
  "SSL_CERT_DIR",
  "NODE_EXTRA_CA_CERTS",
  "REQUESTS_CA_BUNDLE",
  "CURL_CA_BUNDLE",
  "GIT_SSL_CAINFO",
  "PIP_CERT",
];

/** The variables that name the user, the locale and the toolchains. None holds a secret. */
const BASE = [
  ...["PATH", "HOME", "USER", "LOGNAME", "TMPDIR", "LANG", "LC_*", "TZ", "CI", "TERM"],
  ...["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"],
  ...["LD_LIBRARY_PATH", ...TOOLCHAIN_VARIABLES],
  ...CERTIFICATE_VARIABLES,
];

/** The model's credentials, and the files and tokens by which a step steers the rest of its job. */
const NEVER = [
  ...["ANTHROPIC_*", "AWS_BEARER_TOKEN_BEDROCK", "ACTIONS_ID_TOKEN_*", "ACTIONS_RUNTIME_TOKEN"],
  ...["GITHUB_ENV", "GITHUB_PATH", "GITHUB_OUTPUT", "GITHUB_STATE", "GITHUB_STEP_SUMMARY"],
];

/** Nobody is there to turn a page, close an editor or type a password. */
const UNATTENDED = {
  PAGER: "cat",
  GIT_PAGER: "cat",
  EDITOR: "true",
  GIT_EDITOR: "true",
  GIT_TERMINAL_PROMPT: "0",
  // A first-level bash whose input is a socket, as Node's pipes are, would run ~/.bashrc.
  SHLVL: "1",
};

/** The base set, and those of our variables that the patterns name. `*` is the wildcard. */
export function childEnvironment(
  ours: Environment,
  patterns: readonly string[],
): Record<string, string> {
  return {
    PATH: "/usr/local/bin:/usr/bin:/bin",
    ...namedVariables(ours, [...BASE, ...patterns]),
    ...UNATTENDED,
  };
}

export function namedVariables(
  ours: Environment,
  patterns: readonly string[],
): Record<string, string> {
  const [wanted, never] = [anyOf(patterns), anyOf(NEVER)];
  const chosen: Record<string, string> = {};
  for (const [name, value] of Object.entries(ours)) {
    if (value !== undefined && wanted.test(name) && !never.test(name)) chosen[name] = value;
  }
  return chosen;
}
