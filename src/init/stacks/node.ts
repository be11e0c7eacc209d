import { basename } from "node:path";
import { TOOLCHAINS } from "../../toolchains/table.js";
import { type Folder, parseManifest, type Stack, type Step, toolVersions } from "./stack.js";

const MANAGERS = ["pnpm", "yarn", "bun", "npm"] as const;
type Manager = (typeof MANAGERS)[number];

/** The newest pnpm that writes each version of the lockfile and starts on Node 20. */
const PNPM_FOR_LOCKFILE: Record<string, string> = { 5: "7", 6: "8", 9: "10" };

/** Reporters that the project lacks go where git ignores them and no manifest changes. */
const REPORTERS = "node_modules/.reporters";

interface Manifest {
  packageManager?: unknown;
  engines?: { node?: unknown };
  volta?: { node?: unknown };
  scripts?: Record<string, unknown>;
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

  const isClassicYarn = version ? version.startsWith("1.") : !lock.includes("__metadata:");
  const isPnp =
    manager === "yarn" &&
    !isClassicYarn &&
    !/^nodeLinker: *["']?(node-modules|pnpm)/m.test(
      folder.readFromRoot(folder.nearest(".yarnrc.yml")),
    );
  const { reporter, ...tests } = testOf(own, manager, folder.report, isPnp);
  const stack: Stack = {
    toolchain: manager,
    sources: ["*.{js,cjs,mjs,jsx,ts,cts,mts,tsx}"],
    setup: [nodeSetup(folder, top.volta?.node || top.engines?.node ? topFile : undefined)],
    install: [frozen("--frozen-lockfile")],
    ...tests,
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
    if (!isClassicYarn) stack.install = [frozen("--immutable")];
  }
  if (manager === "bun") {
    stack.setup.push({
      uses: "oven-sh/setup-bun@v2",
      with: { "bun-version": version ?? "latest" },
    });
  }
  if (reporter) {
    stack.install.push(`npm install --prefix ${REPORTERS} --legacy-peer-deps ${reporter}`);
  }
  if (/\bplaywright test/.test(String(own.scripts?.test))) {
    stack.warm = `${manager === "yarn" ? "yarn" : "npx"} playwright install --with-deps`;
  }
  const { build, pretest, test } = own.scripts ?? {};
  if (build && stack.test && !/\bbuild\b/.test(`${pretest} ${test}`)) {
    stack.build = `${manager} run build`;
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

/** `reporter` is a package to install. Under Plug'n'Play there is no place for one. */
function testOf(
  manifest: Manifest,
  manager: Manager,
  report: string,
  isPnp: boolean,
): Partial<Stack> & { reporter?: string } {
  const script = manifest.scripts?.test;
  const forBun = `--reporter=junit --reporter-outfile=${report}`;
  // `npm init` writes a script that can only fail.
  if (typeof script !== "string" || script.includes("no test specified")) {
    return manager === "bun" ? { test: `bun test ${forBun}`, report } : {};
  }
  const test = manager === "bun" ? "bun run test" : `${manager} test`;
  const { last, dashes } = lastCommand(test, manifest.scripts ?? {});
  const passing = (args: string) => `${test}${dashes} ${args}`;
  // Of several reporters, Mocha takes the last.
  if (/\b_?mocha( |$)/.test(last) && !isPnp) {
    const args = `--reporter ./${REPORTERS}/node_modules/mocha-multi -O spec=-,xunit=${report}`;
    return { test: passing(args), report, reporter: "mocha-multi@1" };
  }
  if (/reporter/.test(script + last)) return { test };

  // Node takes no option after a file's name, so these go by the environment.
  if (/\b(node|tsx) (\S+ )*--test( |$)/.test(script) && !script.includes("NODE_OPTIONS")) {
    const to = (reporter: string, destination: string) =>
      `--test-reporter=${reporter} --test-reporter-destination=${destination}`;
    return {
      test: `NODE_OPTIONS="${to("spec", "stdout")} ${to("junit", report)}" ${test}`,
      report,
    };
  }
  if (/\bvitest( |$)/.test(last)) {
    const args = `--reporter=default --reporter=junit --outputFile.junit=${report}`;
    return { test: passing(args), report };
  }
  if (/\bbun test( |$)/.test(last)) return { test: passing(forBun), report };
  const hasJunit = manifest.devDependencies?.["jest-junit"] !== undefined;
  if (/\b(jest|react-scripts test)( |$)/.test(last) && (hasJunit || !isPnp)) {
    const args = `--reporters=default --reporters=${hasJunit ? "" : `./${REPORTERS}/node_modules/`}jest-junit`;
    const jest = { test: `JEST_JUNIT_OUTPUT_FILE=${report} ${passing(args)}`, report };
    return hasJunit ? jest : { ...jest, reporter: "jest-junit@16" };
  }
  if (/\bplaywright test( |$)/.test(last)) {
    const args = "--reporter=list,junit";
    return { test: `PLAYWRIGHT_JUNIT_OUTPUT_NAME=${report} ${passing(args)}`, report };
  }
  return { test };
}

/** Arguments reach only a script's last command, which may call another script. Each npm takes a `--`. */
function lastCommand(command: string, scripts: Record<string, unknown>) {
  let [last, dashes] = [command, ""];
  for (const _ of Object.keys(scripts)) {
    const [, manager, name = ""] = /^(npm|pnpm|yarn|bun) (?:run )?([\w:.-]+)$/.exec(last) ?? [];
    const script = scripts[name];
    if (typeof script !== "string" || last === "bun test") break;
    if (manager === "npm") dashes += " --";
    last = script.replace(/.*[&|;]/s, "").trim();
  }
  return { last, dashes };
}

function parse(text: string, file: string): Manifest {
  return parseManifest(JSON.parse, text, file) ?? {};
}
