import type { Transport } from "@modelcontextprotocol/client";
import { childEnvironment } from "../../process/environment.js";
import { type McpServerConfig, textsToFill } from "../../protocol/settings.js";
import { secretsIn } from "../../secrets/find.js";
import { isMaskable } from "../../secrets/values.js";
import {
  type Environment,
  fillFromEnvironment,
  fillValues,
  requireVariables,
} from "../../util/variables.js";
import { httpLink } from "./http.js";
import { StdioLink } from "./stdio.js";

/** The connection to one server. */
export interface Link {
  transport: Transport;
  /** The error, with what this kind of link knows of its cause. */
  explain(error: unknown): string;
  close(): Promise<void>;
}

export interface LinkOptions {
  workspace: string;
  env: Environment;
  policyEnv: string[];
  /** Told of each credential that a server is given, so that it is masked from then on. */
  onSecret(value: string): void;
}

export function openLink(config: McpServerConfig, options: LinkOptions): Link {
  const { workspace, policyEnv, onSecret } = options;
  const env = { ...options.env, CLAUDE_PROJECT_DIR: workspace };
  requireVariables(textsToFill(config), env);
  const fill = (text: string) => fillFromEnvironment(text, env);
  if (config.type === "stdio") {
    const own = fillValues(config.env, env);
    const filledIn = namedArguments(config.args).filter(([, value]) => fill(value) !== value);
    const given = filledIn.map(([name, value]): [string, string] => [name, fill(value)]);
    credentialsIn([...Object.entries(own), ...given]).forEach(onSecret);
    return new StdioLink(fill(config.command), config.args.map(fill), {
      cwd: workspace,
      env: { ...childEnvironment(env, policyEnv), ...own },
    });
  }
  const headers = fillValues(config.headers, env);
  const url = URL.parse(fill(config.url));
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password) {
    throw new Error(`${config.url} does not give an http or https address without a login.`);
  }
  credentialsIn([...Object.entries(headers), ...url.searchParams]).forEach(onSecret);
  return httpLink(url, headers, env);
}

/** Reads `--name=value`, `NAME=value`, `Name: value` and `--name value`. */
function namedArguments(args: string[]): [string, string][] {
  return args.map((arg, at) => {
    const [, name, value = arg] = /^([\w-]+)(?:=|:(?!\/\/))(.*)$/s.exec(arg) ?? [];
    return [name ?? args[at - 1]?.match(/^-[\w-]+$/)?.[0] ?? "", value];
  });
}

/** The variable behind `Authorization: Bearer ${GH_PAT}` need not be named like a secret. */
function credentialsIn(entries: [string, string][]): string[] {
  const all = entries.flatMap(([name, value]) => secretsIn(name, value.trim()));
  // Masking the token masks `Bearer TOKEN` too.
  const bare = all.map((value) => value.replace(/^(bearer|basic|token) +/i, ""));
  return [...new Set(bare)].filter(isMaskable);
}
