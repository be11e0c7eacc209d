import { createHash } from "node:crypto";
import { existsSync, readFileSync, statSync } from "node:fs";
import { dirname, isAbsolute, join, resolve } from "node:path";
import { INSTALL } from "../process/install.js";
import { ConfigError, messageOf } from "../protocol/ending.js";
import type { ProjectFiles } from "../protocol/workspace.js";
import { resolveLinks } from "../util/links.js";
import { nearest } from "../util/nearest.js";
import { decodeText } from "../util/text.js";
import type { Environment } from "../util/variables.js";
import { underCeiling } from "./ceiling/both.js";
import { addRules } from "./config/rules.js";
import { type PolicyDocument, policySchema } from "./config/schema.js";
import { addSettings } from "./config/settings.js";
import { eachOf } from "./config/values.js";
import { MAX_POLICY_BYTES, YamlFile } from "./config/yaml-file.js";
import { findLinks } from "./paths/find-links.js";
import type { Policy } from "./policy.js";

export type { Policy } from "./policy.js";

export const PRESETS = [
  ...["inspect", "files", "sandboxed", "unconfined", "protect-ci", "github", "git-commit"],
  ...["node", "python", "go", "rust", "java", "ruby", "deno", "dotnet", "cmake"],
];
const MAX_FILES = 64;

export interface LoadOptions {
  /** The workspace. The policy's own path stays relative to the process's folder. */
  cwd?: string | undefined;
  vars?: Record<string, string> | undefined;
  /** Where the policy and what it extends are read from. By default, the disk. */
  files?: ProjectFiles | undefined;
  /** The git ref that `files` reads from. */
  ref?: string | undefined;
  /** Policies on the disk that this one cannot exceed. */
  ceilings?: readonly string[] | undefined;
}

/** With no file, the `inspect` preset. A mistake is a `ConfigError` with its file and line. */
export async function loadPolicy(file?: string, options: LoadOptions = {}): Promise<Policy> {
  let ceiling: Policy | undefined;
  for (const each of new Set(options.ceilings)) {
    ceiling = underCeiling(await loadCeiling(each, options.cwd), ceiling);
  }
  return underCeiling(await loadOne(file, options), ceiling);
}

/** Every named ceiling holds, so that neither the flag nor the library's `env` replaces the runner's ceiling. */
export function ceilingsOf(flag: string | undefined, env: Environment): string[] {
  const named = [process.env.CHECKREIN_CEILING, env.CHECKREIN_CEILING];
  if (named.includes("")) {
    throw new ConfigError("policy", "CHECKREIN_CEILING is empty. Name a file in it, or unset it.");
  }
  return [...named, flag].filter((file) => file !== undefined);
}

/** A ceiling takes no `--var` and is never read from `--trusted-ref`, since no flag may widen it. */
async function loadCeiling(file: string, cwd: string | undefined): Promise<Policy> {
  if (!existsSync(file)) {
    const fix = "Check --ceiling and CHECKREIN_CEILING.";
    throw new ConfigError("policy", `The ceiling ${file} does not exist. ${fix}`);
  }
  const root = (await import("./ceiling/reach.js")).ceilingRoot(resolveLinks(resolve(cwd ?? ".")));
  return loadOne(file, { cwd }, root).catch((error: unknown) => {
    if (!(error instanceof ConfigError)) throw error;
    const cause = error.message.replace(/Pass --var .*/, "A ceiling takes no --var.");
    throw new ConfigError("policy", `The ceiling is not valid: ${cause}`);
  });
}

async function loadOne(file: string | undefined, options: LoadOptions, root?: string) {
  const hash = createHash("sha256");
  const policy = emptyPolicy(file ?? "preset:inspect", resolve(options.cwd ?? "."), root);
  const variables = options.vars ?? {};
  const read = options.files ? options.files.read.bind(options.files) : readFromDisk;

  async function add(yaml: YamlFile, document: PolicyDocument, chain: string[], preset?: string) {
    const parents = eachOf(yaml, ["extends"], document.extends, (name, path) => ({ name, path }));
    for (const { name, path } of parents) {
      const fail = (message: string) => yaml.error(path, message);
      if (PRESETS.includes(name)) await addPreset(name);
      else if (!/[./]/.test(name)) throw fail(unknownPreset(name));
      else await addFile(isAbsolute(name) ? name : join(dirname(yaml.source), name), chain, fail);
    }
    const origin = { file: yaml, document, variables, preset };
    addRules(policy, origin);
    addSettings(policy, origin);
  }

  async function addPreset(name: string) {
    if (policy.presets.some((preset) => preset.name === name)) return;
    const path = join(INSTALL, `presets/${name}.yaml`);
    policy.presets.push({ name, file: path });
    const yaml = new YamlFile(`preset:${name}`, decodeText(readFileSync(path)));
    // The tests validate the presets, so that no run has to.
    await add(yaml, yaml.value as PolicyDocument, [], name);
  }

  async function addFile(source: string, chain: string[], fail: (message: string) => Error) {
    const path = resolve(source);
    if (chain.some((earlier) => resolve(earlier) === path)) {
      const cycle = [...chain, source].join(" -> ");
      throw fail(`"extends" goes round in a cycle: ${cycle}. Remove one step.`);
    }
    if (policy.files.includes(path)) return;
    if (policy.files.push(path) > MAX_FILES) {
      throw fail(`A policy may be made of at most ${MAX_FILES} files. Merge some of them.`);
    }
    const bytes = await read(path, MAX_POLICY_BYTES).catch((error: unknown) => {
      throw fail(`Cannot read the policy ${source}: ${messageOf(error)}`);
    });
    if (!bytes) throw fail(missingFile(source, options.ref));
    hash.update(bytes);
    const yaml = new YamlFile(source, decodeText(bytes));
    await add(yaml, await validate(yaml), [...chain, source]);
  }

  if (file === undefined) await addPreset("inspect");
  else await addFile(file, [], (message) => new ConfigError("policy", message));
  policy.links = await findLinks(policy);
  return { ...policy, sha256: file === undefined ? null : hash.digest("hex") };
}

async function validate(file: YamlFile): Promise<PolicyDocument> {
  const parsed = policySchema.safeParse(file.value);
  if (parsed.success) return parsed.data;
  throw (await import("./config/schema-errors.js")).explainIssues(file, parsed.error.issues);
}

function emptyPolicy(source: string, workspace: string, root?: string): Policy {
  return {
    source,
    files: [],
    sha256: null,
    workspace: resolveLinks(workspace),
    root: root ?? resolveLinks(workspace),
    workspaceAlias: workspace,
    presets: [],
    allow: { paths: [], run: [], tool: [], fetch: [] },
    deny: { paths: [], run: [], tool: [], fetch: [] },
    scratch: [],
    unprotect: [],
    links: [],
    tests: [],
    settings: {
      env: [],
      unmask: [],
      network: [],
      sandbox: "auto",
      limits: {},
      prices: {},
      models: {},
      testFiles: [],
      hooks: [],
      mcp: [],
    },
  };
}

async function readFromDisk(path: string, maxBytes: number): Promise<Uint8Array | undefined> {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) return undefined;
  if (!stats.isFile() && !stats.isFIFO()) throw new Error("it is no file. Name a YAML file.");
  const bytes = stats.size > maxBytes ? undefined : readFileSync(path);
  if (bytes && bytes.length <= maxBytes) return bytes;
  throw new Error(
    `it is larger than the limit of ${maxBytes / 1024} KiB. Split it with "extends".`,
  );
}

function unknownPreset(name: string): string {
  const meant = nearest(name, PRESETS);
  const fix = meant ? `Did you mean "${meant}"?` : `The presets are ${PRESETS.join(", ")}.`;
  return `There is no preset "${name}". ${fix} Name a file by its path, as in ./base.yaml.`;
}

function missingFile(source: string, ref: string | undefined): string {
  if (ref !== undefined && existsSync(source)) {
    return `The policy ${source} is in the checkout, but not in ${ref}, from which --trusted-ref reads it. Merge it there first.`;
  }
  const fix = PRESETS.includes(source)
    ? `To use that preset, write a policy with "extends: [${source}]".`
    : "Check the path, or write one with `agent init`.";
  return `The policy ${source} does not exist. ${fix}`;
}
