import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { ConfigError, messageOf } from "../protocol/ending.js";
import { decodeText } from "../util/text.js";

/** One language of a project, and what its job needs. */
export interface Stack {
  preset: "node" | "python" | "go" | "rust";
  manifest: string;
  /** Source files that may lie beside the manifest. */
  rootFiles: string[];
  setup?: { uses: string; with: Record<string, string> };
  install: string[];
  test: string | undefined;
}

export interface Project {
  stacks: Stack[];
  /** The folders that hold the project's own work. */
  folders: string[];
}

type Has = (name: string) => boolean;

const NOT_SOURCE = /^(node_modules|vendor|target|dist|build|out|coverage|v?env|__.*|.*\.egg-info)$/;

/** `prefix` is the folder's path from the repository's root. */
export function detectProject(dir: string, prefix: string): Project {
  const entries = readdirSync(dir, { withFileTypes: true });
  const has: Has = (name) => entries.some((entry) => entry.name === name);
  const folders = entries
    .filter((entry) => entry.isDirectory() && !NOT_SOURCE.test(entry.name))
    .map((entry) => entry.name)
    .filter((name) => /^[\p{L}\p{N}_][\p{L}\p{N}_. -]*$/u.test(name))
    .sort();
  const stacks = [node(has, dir, prefix), python(has), go(has, prefix), rust(has)];
  return {
    stacks: stacks.filter((stack) => stack !== undefined),
    folders: folders.length > 0 ? folders : ["src"],
  };
}

function node(has: Has, dir: string, prefix: string): Stack | undefined {
  if (!has("package.json")) return undefined;
  const installs = Object.entries({
    "pnpm-lock.yaml": ["npm install --global pnpm", "pnpm install --frozen-lockfile"],
    "yarn.lock": ["corepack enable", "yarn install"],
    "package-lock.json": ["npm ci"],
  });
  const versionFile = [".nvmrc", ".node-version"].find(has);
  return {
    preset: "node",
    manifest: "package.json",
    rootFiles: ["index.js", "index.ts"].filter(has),
    setup: {
      uses: "actions/setup-node@v6",
      with: versionFile ? { "node-version-file": prefix + versionFile } : { "node-version": "24" },
    },
    install: installs.find(([lockfile]) => has(lockfile))?.[1] ?? ["npm install"],
    test: hasTestScript(join(dir, "package.json")) ? "npm test" : undefined,
  };
}

function hasTestScript(file: string): boolean {
  try {
    const script: unknown = JSON.parse(decodeText(readFileSync(file)))?.scripts?.test;
    // `npm init` writes a script that can only fail.
    return typeof script === "string" && !script.includes("no test specified");
  } catch (error) {
    throw new ConfigError("input", `${file}: ${messageOf(error)}. Fix it, then run this again.`);
  }
}

function python(has: Has): Stack | undefined {
  const manifest = ["pyproject.toml", "setup.py", "requirements.txt"].find(has);
  if (!manifest) return undefined;
  // The sandbox has a home of its own, so an environment must lie in the workspace.
  const activate = 'echo "$PWD/.venv/bin" >> "$GITHUB_PATH"';
  const lists = ["requirements.txt", "requirements-dev.txt"].filter(has);
  const packages = has("requirements.txt") ? lists.map((list) => `-r ${list}`).join(" ") : "-e .";
  const installs = Object.entries({
    "uv.lock": ["pip install uv", "uv sync --locked", activate],
    "poetry.lock": [
      "pip install poetry",
      "POETRY_VIRTUALENVS_IN_PROJECT=1 poetry install",
      activate,
    ],
  });
  return {
    preset: "python",
    manifest,
    rootFiles: ["*.py"],
    setup: { uses: "actions/setup-python@v6", with: { "python-version": "3.x" } },
    install: installs.find(([lockfile]) => has(lockfile))?.[1] ?? [
      `pip install ${packages} pytest`,
    ],
    test: "python -m pytest",
  };
}

function go(has: Has, prefix: string): Stack | undefined {
  if (!has("go.mod")) return undefined;
  return {
    preset: "go",
    manifest: "go.mod",
    rootFiles: ["*.go"],
    setup: { uses: "actions/setup-go@v6", with: { "go-version-file": `${prefix}go.mod` } },
    install: ["go mod download"],
    test: "go test ./...",
  };
}

function rust(has: Has): Stack | undefined {
  if (!has("Cargo.toml")) return undefined;
  const install = ["cargo fetch"];
  return { preset: "rust", manifest: "Cargo.toml", rootFiles: [], install, test: "cargo test" };
}
