import { basename } from "node:path";
import { TOOLCHAINS } from "../../toolchains/table.js";
import { statementsOf } from "../ci/shell/statements.js";
import { type Folder, parseManifest, type Stack, type Step, toolVersions } from "./stack.js";

const MANAGERS = ["pnpm", "yarn", "bun", "npm"] as const;
type Manager = (typeof MANAGERS)[number];

/** The newest pnpm that writes each version of the lockfile and starts on Node 20. */
const PNPM_FOR_LOCKFILE: Record<string, string> = { 5: "7", 6: "8", 9: "10" };

const LINTER = /^(lint|type-?check|(test|check)[:-]types|(format|fmt|prettier)[:-]check)$/;

interface Manifest {
  packageManager?: unknown;
  engines?: { node?: unknown };
  volta?: { node?: unknown };
  scripts?: Record<string, unknown>;
}

export function nodeStack(folder: Folder): Stack {
  const own = parse(folder.read("package.json"), folder.path("package.json"));
  // In a monorepo, the package manager is named beside the lockfile.
  const lockfile = folder.nearest(...MANAGERS.flatMap((name) => TOOLCHAINS[name].lockfiles));
  const topFile = lockfile?.replace(/[^/]*$/, "package.json") ?? `${folder.prefix}package.json`;
  const top = parse(folder.readFromRoot(topFile) || "{}", topFile);
  const [, named, version] = /^(\w+)@([\w.-]+)/.exec(String(top.packageManager)) ?? [];
  const manager =
    MANAGERS.find((name) => name === named) ??
    MANAGERS.find((name) => TOOLCHAINS[name].lockfiles.includes(basename(lockfile ?? ""))) ??
    "npm";
  const locked = folder.nearest(...TOOLCHAINS[manager].lockfiles);
  const lock = folder.readFromRoot(locked);
  const frozen = (flag: string) => `${manager} install${locked ? ` ${flag}` : ""}`;

  const isClassicYarn = version ? version.startsWith("1.") : !lock.includes("__metadata:");
  const linters = Object.keys(own.scripts ?? {}).filter((name) => LINTER.test(name));
  const stack: Stack = {
    toolchain: manager,
    sources: ["*.{js,cjs,mjs,jsx,ts,cts,mts,tsx}"],
    setup: [nodeSetup(folder, top.volta?.node || top.engines?.node ? topFile : undefined)],
    install: [frozen("--frozen-lockfile")],
    test: testOf(own, manager),
    linters: linters.map((name) => `${manager} run ${name}`),
  };
  if (manager === "npm") stack.install = [locked ? "npm ci" : "npm install --no-package-lock"];
  if (manager === "pnpm") {
    const fitting = PNPM_FOR_LOCKFILE[/^lockfileVersion: '?(\d+)/m.exec(lock)?.[1] ?? ""];
    stack.tools = [`npm install --global pnpm@${version ?? fitting ?? "latest"}`];
  }
  if (manager === "yarn") {
    const corepack = "command -v corepack || npm install --global --force corepack";
    stack.tools = [corepack, "corepack enable"];
    if (!isClassicYarn) stack.install = [frozen("--immutable")];
  }
  const bun = { uses: "oven-sh/setup-bun@v2", with: { "bun-version": version ?? "latest" } };
  if (manager === "bun") stack.setup.push(bun);
  if (/\bplaywright test/.test(String(own.scripts?.test))) {
    stack.warm = `${manager === "yarn" ? "yarn" : "npx"} playwright install --with-deps`;
  }
  if (folder.has("binding.gyp")) stack.extension = { needs: [], isInPlace: true };
  if (own.scripts?.build) stack.build = `${manager} run build`;
  const prepare = `${manager} run prepare`;
  if (statementsOf(prepare, folder.path("."))[0]?.role === "build") stack.prepare = prepare;
  return stack;
}

function nodeSetup(folder: Folder, manifest: string | undefined): Step {
  const file =
    folder.nearest(".nvmrc", ".node-version") ?? toolVersions(folder, "node(js)?") ?? manifest;
  const version = file ? { "node-version-file": file } : { "node-version": "24" };
  return { uses: "actions/setup-node@v6", with: version };
}

function testOf({ scripts }: Manifest, manager: Manager): string | undefined {
  // `npm init` writes a script that can only fail.
  const hasScript = typeof scripts?.test === "string" && !/no test specified/.test(scripts.test);
  if (manager === "bun") return hasScript ? "bun run test" : "bun test";
  return hasScript ? `${manager} test` : undefined;
}

function parse(text: string, file: string): Manifest {
  return parseManifest(JSON.parse, text, file) ?? {};
}
