import { parse } from "smol-toml";
import { type Folder, parseManifest, type Stack, toolVersions } from "./stack.js";

const REQUIREMENTS = [
  ...["", "-dev", "_dev", "-test", "_test"].map((kind) => `requirements${kind}.txt`),
  ...["dev", "test"].flatMap((kind) => [`${kind}-requirements.txt`, `requirements/${kind}.txt`]),
  "requirements/tests.txt",
];
const FOR_TESTS = ["test", "tests", "testing", "dev"];
const COMPILES =
  /\b(ext[-_]modules|cffi_modules|rust_extensions|cythonize|build-backend *= *["'](maturin|mesonpy|scikit_build_core))\b/;
/** Unless it has Python sources, maturin installs the binary with the other packages, as these do. */
const BUILDS_ELSEWHERE = /^(?!.*python-source).*build-backend *= *["'](maturin|mesonpy|scikit)/s;

type HatchEnvironments = Record<string, { scripts?: Record<string, unknown> }>;

interface Pyproject {
  project?: { "requires-python"?: unknown; "optional-dependencies"?: Record<string, unknown> };
  "dependency-groups"?: Record<string, unknown>;
  "build-system"?: { requires?: unknown };
  tool?: { poetry?: unknown; hatch?: { envs?: HatchEnvironments } };
}

export function pythonStack(folder: Folder): Stack {
  const project = folder.read("pyproject.toml");
  const tables: Pyproject = parseManifest(parse, project, folder.path("pyproject.toml"));
  const lockfile = folder.nearest("uv.lock", "poetry.lock", "pdm.lock");
  const file =
    folder.nearest(".python-version") ??
    toolVersions(folder, "python") ??
    (tables.project?.["requires-python"] ? `${folder.prefix}pyproject.toml` : undefined);
  const version = file ? { "python-version-file": file } : { "python-version": "3.x" };
  const setup = [{ uses: "actions/setup-python@v6", with: version }];
  const linters = folder.has(".pre-commit-config.yaml") ? ["pre-commit run --all-files"] : [];
  const lintTools = { "pre-commit": "pipx install pre-commit" };
  const extension = extensionOf(folder, tables);
  const common = { sources: ["*.py"], setup, linters, lintTools, extension };

  const lists = REQUIREMENTS.filter(folder.has);
  const settings = [project, ...[...lists, "setup.cfg", "tox.ini"].map(folder.read)].join("\n");
  const hasPytest = /pytest/.test(settings) || ["pytest.ini", "conftest.py"].some(folder.has);
  const django = folder.has("manage.py") && !hasPytest;
  const runner = django ? "manage.py test" : "-m pytest";
  const testedBy = (python: string) => ({ test: `${python} ${runner}` });
  const extra = FOR_TESTS.find((key) => tables.project?.["optional-dependencies"]?.[key]);
  const group = FOR_TESTS.find((key) => tables["dependency-groups"]?.[key]);

  if (lockfile?.endsWith("pdm.lock")) {
    const install = ["pdm install --check --group :all"];
    const python = "pdm run python";
    const tests = hasPytest || django ? testedBy(python) : { test: `${python} -m unittest` };
    return { ...common, toolchain: "pdm", tools: ["pip install pdm"], install, ...tests };
  }
  const hatch: { envs?: HatchEnvironments } = folder.has("hatch.toml")
    ? parseManifest(parse, folder.read("hatch.toml"), folder.path("hatch.toml"))
    : (tables.tool?.hatch ?? {});
  const hatchTest = hatchTestIn(hatch.envs ?? {});
  if (hatchTest && !lockfile) {
    const tools = ["pip install hatch"];
    return { ...common, toolchain: "hatch", tools, install: [], warm: hatchTest, test: hatchTest };
  }

  const toolchain = lockfile?.endsWith("uv.lock") ? "uv" : "poetry";
  if (lockfile || tables.tool?.poetry) {
    const isUv = toolchain === "uv";
    const install = [isUv ? "uv sync --locked" : "poetry install"];
    if (extra) install.push(`${isUv ? "--extra" : "--extras"} ${extra}`);
    if (isUv && group && group !== "dev") install.push(`--group ${group}`);
    // Pytest also runs the tests of unittest.
    const addPytest = `${isUv ? "uv" : "poetry run"} pip install pytest`;
    return {
      ...common,
      toolchain,
      tools: [`pip install ${toolchain}`],
      install: [install.join(" "), ...(hasPytest || django ? [] : [addPytest])],
      // Otherwise uv builds the project again in each copy, for which it wants the network.
      ...testedBy(isUv ? "uv run --no-sync python" : "poetry run python"),
    };
  }

  const isPackage = folder.has("setup.py") || Boolean(tables["build-system"] ?? tables.project);
  const packages = [
    ...lists.map((list) => `-r ${list}`),
    isPackage && (extra ? `-e '.[${extra}]'` : "-e ."),
    group && `--group ${group}`,
    !django && "pytest",
  ];
  return {
    ...common,
    toolchain: "pip",
    tools: [
      "python -m venv .venv && echo '*' > .venv/.gitignore",
      'echo "$PWD/.venv/bin" >> "$GITHUB_PATH"',
      // Dependency groups need pip 25.1.
      ...(group ? [".venv/bin/pip install --upgrade pip"] : []),
    ],
    install: [`.venv/bin/pip install ${packages.filter(Boolean).join(" ") || "django"}`],
    ...testedBy(".venv/bin/python"),
  };
}

function extensionOf(folder: Folder, tables: Pyproject): Stack["extension"] {
  const settings = folder.read("pyproject.toml") + folder.read("setup.py");
  if (!COMPILES.test(settings)) return undefined;
  const needs = [tables["build-system"]?.requires ?? "setuptools", "wheel"].flat().map(String);
  return { needs, isInPlace: !BUILDS_ELSEWHERE.test(settings) };
}

function hatchTestIn(environments: HatchEnvironments): string | undefined {
  if (environments["hatch-test"]) return "hatch test";
  if (environments.default?.scripts?.test) return "hatch run test";
  const name = FOR_TESTS.find((key) => environments[key]);
  const script = ["test", "run"].find((key) => environments[name ?? ""]?.scripts?.[key]);
  return name && `hatch run ${name}:${script ?? "pytest"}`;
}
