import { basename } from "node:path";
import { ConfigError, messageOf } from "../../protocol/ending.js";
import { TOOLCHAINS } from "../../toolchains/table.js";
import { type Folder, type Stack, type Step, toolVersions } from "./stack.js";

const MANAGERS = ["pnpm", "yarn", "bun", "npm"] as const;
type Manager = (typeof MANAGERS)[number];

/** The newest pnpm that writes each version of the lockfile and starts on Node 20. */
const PNPM_FOR_LOCKFILE: Record<string, string> = { 5: "7", 6: "8", 9: "10" };

interface Manifest {
  packageManager?: unknown;
  engines?: { node?: unknown };
  volta?: { node?: unknown };
  scripts?: { test?: unknown };
  devDependencies?: Record<string, unknown>;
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
  const lock = folder.readFromRoot(folder.nearest(...TOOLCHAINS[manager].lockfiles));
  const locked = folder.nearest(...TOOLCHAINS[manager].lockfiles) !== undefined;
  const frozen = (flag: string) => `${manager} install${locked ? ` ${flag}` : ""}`;

  const stack: Stack = {
    toolchain: manager,
    sources: ["*.{js,cjs,mjs,jsx,ts,cts,mts,tsx}"],
    setup: [nodeSetup(folder, top.volta?.node || top.engines?.node ? topFile : undefined)],
    install: [frozen("--frozen-lockfile")],
    ...testOf(own, manager, folder.report),
  };
  if (manager === "npm") stack.install = [locked ? "npm ci" : "npm install --no-package-lock"];
  if (manager === "pnpm") {
    const fitting = PNPM_FOR_LOCKFILE[/^lockfileVersion: '?(\d+)/m.exec(lock)?.[1] ?? ""];
    stack.tools = [`npm install --global pnpm@${version ?? fitting ?? "latest"}`];
  }
  if (manager === "yarn") {
    stack.tools = [
      "command -v corepack || npm install --global --force corepack",
      "corepack enable",
    ];
    const isClassic = version ? version.startsWith("1.") : !lock.includes("__metadata:");
    if (!isClassic) stack.install = [frozen("--immutable")];
  }
  if (manager === "bun") {
    stack.setup.push({
      uses: "oven-sh/setup-bun@v2",
      with: { "bun-version": version ?? "latest" },
    });
  }
  if (/\bplaywright test/.test(String(own.scripts?.test))) {
    stack.warm = `${manager === "yarn" ? "yarn" : "npx"} playwright install --with-deps`;
  }
  return stack;
}

function nodeSetup(folder: Folder, manifest: string | undefined): Step {
  const file =
    folder.nearest(".nvmrc", ".node-version") ?? toolVersions(folder, "node(js)?") ?? manifest;
  return {
    uses: "actions/setup-node@v6",
    with: file ? { "node-version-file": file } : { "node-version": "24" },
  };
}

function testOf(manifest: Manifest, manager: Manager, report: string): Partial<Stack> {
  const script = manifest.scripts?.test;
  const forBun = `--reporter=junit --reporter-outfile=${report}`;
  // `npm init` writes a script that can only fail.
  if (typeof script !== "string" || script.includes("no test specified")) {
    return manager === "bun" ? { test: `bun test ${forBun}`, report } : {};
  }
  const test = manager === "bun" ? "bun run test" : `${manager} test`;
  if (/reporter/.test(script)) return { test };

  // Node takes no option after a file's name, so these go by the environment.
  if (/\b(node|tsx) (\S+ )*--test( |$)/.test(script) && !script.includes("NODE_OPTIONS")) {
    const to = (reporter: string, destination: string) =>
      `--test-reporter=${reporter} --test-reporter-destination=${destination}`;
    return {
      test: `NODE_OPTIONS="${to("spec", "stdout")} ${to("junit", report)}" ${test}`,
      report,
    };
  }
  // Arguments reach only the script's last command.
  const last = script.split(/&&|\|\|?|;/).at(-1) ?? "";
  const passing = (args: string) => `${test}${manager === "npm" ? " --" : ""} ${args}`;
  if (/\bvitest( |$)/.test(last)) {
    const args = `--reporter=default --reporter=junit --outputFile.junit=${report}`;
    return { test: passing(args), report };
  }
  if (/\bbun test( |$)/.test(last)) return { test: passing(forBun), report };
  if (/\bjest( |$)/.test(last) && manifest.devDependencies?.["jest-junit"]) {
    const args = "--reporters=default --reporters=jest-junit";
    return { test: `JEST_JUNIT_OUTPUT_FILE=${report} ${passing(args)}`, report };
  }
  if (/\bplaywright test( |$)/.test(last)) {
    const args = "--reporter=list,junit";
    return { test: `PLAYWRIGHT_JUNIT_OUTPUT_NAME=${report} ${passing(args)}`, report };
  }
  return { test };
}

function parse(text: string, file: string): Manifest {
  try {
    return JSON.parse(text) ?? {};
  } catch (error) {
    throw new ConfigError("input", `${file}: ${messageOf(error)}. Fix it, then run this again.`);
  }
}
