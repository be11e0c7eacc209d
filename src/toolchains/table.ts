/** All that we know of each toolchain. The sandbox, the policy and `agent init` read it here. */

export type Language =
  "node" | "python" | "go" | "rust" | "java" | "ruby" | "deno" | "dotnet" | "cmake";

/** A folder in which a toolchain keeps things. Commands see only the parts named here. */
export interface Home {
  /** Where it is by default. It starts with `~`, or with a variable of `XDG_FOLDERS`. */
  path?: string;
  /** The variable that moves it. */
  variable?: string;
  /** The parts that are always shown, read-only. "." is all of it. */
  shown?: string[];
  /** The parts that are warm and writable in a project that uses the toolchain. */
  caches?: string[];
  /** Without overlays the caches are copied, as the toolchain must both find and write them. */
  copied?: boolean;
  /** Builds record its path. With no mounts it stays there, and is copied only for a download. */
  recorded?: boolean;
  /** Files that are shown unless they may hold a login. */
  settings?: string[];
  /** `~` is the account's home, whatever `HOME` says, as it is for a JVM. */
  ofAccount?: boolean;
}

export interface Toolchain {
  /** Also the name of its preset. */
  language?: Language;
  programs: string[];
  /** The files that say what a project depends on. A leading `*` is any name. */
  manifests: string[];
  lockfiles: string[];
  /** Further files that fix the versions of dependencies. */
  pins?: string[];
  homes: Home[];
  /** Passed to every command, as are those of `homes`. None may hold a secret. */
  variables?: string[];
  /** Added to these variables in the sandbox, in a project that uses the toolchain. */
  options?: Record<string, string>;
  /** The hosts of its public registry. */
  registry?: string[];
  /** The commands that need the registry, and those that also rewrite a manifest or a lockfile. */
  fetches?: string[];
  upgrades?: string[];
}

export const XDG_FOLDERS: Record<string, string> = {
  XDG_CACHE_HOME: ".cache",
  XDG_CONFIG_HOME: ".config",
  XDG_DATA_HOME: ".local/share",
};

const ALL = ["."];
const PYPI = ["pypi.org", "files.pythonhosted.org"];
const MAVEN_CENTRAL = ["repo.maven.apache.org", "repo1.maven.org"];
const MAVEN_HOME = { path: "~/.m2", caches: ["repository", "wrapper"], copied: true };

const ROWS = {
  npm: {
    language: "node",
    programs: ["node", "npm"],
    manifests: ["package.json"],
    lockfiles: ["package-lock.json", "npm-shrinkwrap.json"],
    homes: [{ path: "~/.npm", variable: "npm_config_cache", caches: ["_cacache"] }],
    variables: ["VOLTA_HOME"],
    registry: ["registry.npmjs.org"],
    fetches: ["npm ci"],
    upgrades: ["npm install", "npm i", "npm add", "npm update", "npm uninstall"],
  },
  pnpm: {
    language: "node",
    programs: ["pnpm"],
    manifests: ["pnpm-workspace.yaml"],
    lockfiles: ["pnpm-lock.yaml"],
    homes: [
      { path: "XDG_DATA_HOME/pnpm", variable: "PNPM_HOME", ...warm("store", ".tools") },
      { path: "XDG_CACHE_HOME/pnpm", caches: ALL },
    ],
    registry: ["registry.npmjs.org"],
    upgrades: ["pnpm install", "pnpm i", "pnpm add", "pnpm update", "pnpm up", "pnpm remove"],
  },
  yarn: {
    language: "node",
    programs: ["yarn"],
    lockfiles: ["yarn.lock"],
    homes: [
      { path: "~/.yarn/berry", variable: "YARN_GLOBAL_FOLDER", ...warm("cache", "metadata") },
      { path: "XDG_CACHE_HOME/yarn", variable: "YARN_CACHE_FOLDER", caches: ALL },
    ],
    registry: ["registry.yarnpkg.com", "registry.npmjs.org"],
    upgrades: ["yarn install", "yarn add", "yarn up", "yarn upgrade", "yarn remove"],
  },
  bun: {
    language: "node",
    programs: ["bun"],
    lockfiles: ["bun.lock", "bun.lockb"],
    homes: [{ path: "~/.bun", variable: "BUN_INSTALL", caches: ["install/cache"] }],
    registry: ["registry.npmjs.org"],
    upgrades: ["bun install", "bun i", "bun add", "bun update", "bun remove"],
  },
  corepack: {
    language: "node",
    manifests: ["package.json"],
    homes: [{ path: "XDG_CACHE_HOME/node/corepack", variable: "COREPACK_HOME", ...warm(".") }],
  },
  playwright: {
    homes: [
      { path: "XDG_CACHE_HOME/ms-playwright", variable: "PLAYWRIGHT_BROWSERS_PATH", shown: ALL },
    ],
  },
  pyright: { homes: [{ path: "XDG_CACHE_HOME/pyright-python", shown: ALL }] },
  pip: {
    language: "python",
    programs: ["python", "python3", "pytest"],
    manifests: ["pyproject.toml", "setup.py", "setup.cfg", "requirements.txt"],
    homes: [
      { path: "XDG_CACHE_HOME/pip", variable: "PIP_CACHE_DIR", caches: ALL },
      { path: "~/.local", variable: "PYTHONUSERBASE", shown: ["lib"] },
      // Those of uv and Hatch, whose projects may have no file beside pyproject.toml.
      { path: "XDG_CACHE_HOME/uv", variable: "UV_CACHE_DIR", caches: ALL },
      { path: "XDG_DATA_HOME/hatch", variable: "HATCH_DATA_DIR", ...warm("."), copied: true },
    ],
    variables: ["VIRTUAL_ENV", "CONDA_PREFIX", "PYENV_ROOT", "PYENV_VERSION"],
    registry: PYPI,
    fetches: ["pip install", "pip3 install", "python -m pip install", "python3 -m pip install"],
  },
  uv: {
    language: "python",
    programs: ["uv"],
    lockfiles: ["uv.lock"],
    homes: [
      { path: "XDG_DATA_HOME/uv/python", variable: "UV_PYTHON_INSTALL_DIR", shown: ALL },
      { variable: "UV_PROJECT_ENVIRONMENT", caches: ALL, copied: true },
    ],
    variables: ["UV_PYTHON"],
    registry: PYPI,
    fetches: ["uv pip install"],
    upgrades: ["uv sync", "uv add", "uv lock", "uv remove"],
  },
  poetry: {
    language: "python",
    programs: ["poetry"],
    lockfiles: ["poetry.lock"],
    homes: [
      {
        path: "XDG_CACHE_HOME/pypoetry",
        variable: "POETRY_CACHE_DIR",
        shown: ["virtualenvs"],
        caches: ["virtualenvs", "cache", "artifacts"],
      },
    ],
    variables: ["POETRY_VIRTUALENVS_IN_PROJECT", "POETRY_VIRTUALENVS_CREATE"],
    registry: PYPI,
    fetches: ["poetry install"],
    upgrades: ["poetry add", "poetry update", "poetry lock", "poetry remove"],
  },
  pdm: {
    language: "python",
    programs: ["pdm"],
    lockfiles: ["pdm.lock"],
    registry: PYPI,
    fetches: ["pdm sync"],
    upgrades: ["pdm install", "pdm add", "pdm update", "pdm lock", "pdm remove"],
  },
  hatch: {
    language: "python",
    programs: ["hatch"],
    manifests: ["hatch.toml"],
    registry: PYPI,
    fetches: ["hatch env create"],
  },
  go: {
    language: "go",
    programs: ["go"],
    manifests: ["go.mod", "go.work"],
    lockfiles: ["go.sum", "go.work.sum"],
    homes: [
      { variable: "GOROOT", shown: ALL },
      { path: "~/go", variable: "GOPATH", ...warm("pkg/mod"), recorded: true },
      { variable: "GOMODCACHE", ...warm("."), recorded: true },
      { path: "XDG_CACHE_HOME/go-build", variable: "GOCACHE", caches: ALL, copied: true },
      { path: "XDG_CONFIG_HOME/go", settings: ["env"] },
    ],
    registry: ["proxy.golang.org", "sum.golang.org", "storage.googleapis.com"],
    fetches: ["go mod download", "go install"],
    upgrades: ["go get", "go mod tidy"],
  },
  cargo: {
    language: "rust",
    programs: ["cargo"],
    manifests: ["Cargo.toml"],
    lockfiles: ["Cargo.lock"],
    homes: [
      { path: "~/.rustup", variable: "RUSTUP_HOME", shown: ALL },
      {
        path: "~/.cargo",
        variable: "CARGO_HOME",
        ...warm("registry", "git"),
        copied: true,
        recorded: true,
        settings: ["config.toml"],
      },
      { variable: "CARGO_TARGET_DIR", caches: ALL, copied: true },
    ],
    variables: ["RUSTUP_TOOLCHAIN", "CARGO_INCREMENTAL"],
    registry: ["index.crates.io", "static.crates.io"],
    fetches: ["cargo fetch", "cargo install"],
    upgrades: ["cargo add", "cargo update", "cargo remove"],
  },
  maven: {
    language: "java",
    programs: ["java", "mvn"],
    manifests: ["pom.xml"],
    homes: [
      { variable: "JAVA_HOME", shown: ALL },
      { ...MAVEN_HOME, ofAccount: true, settings: ["toolchains.xml"] },
      // The wrapper is a shell script, and so goes by HOME.
      { ...MAVEN_HOME, variable: "MAVEN_USER_HOME" },
    ],
    // Maven notes which mirror a file came from, and distrusts it without that mirror's settings.xml.
    options: { MAVEN_OPTS: "-Daether.enhancedLocalRepository.trackingFilename=_checkrein" },
    registry: MAVEN_CENTRAL,
    fetches: ["mvn", "./mvnw"],
  },
  gradle: {
    language: "java",
    programs: ["gradle"],
    manifests: ["build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"],
    lockfiles: ["gradle.lockfile"],
    pins: ["libs.versions.toml", "gradle-wrapper.properties", "gradle-wrapper.jar"],
    homes: [
      {
        path: "~/.gradle",
        variable: "GRADLE_USER_HOME",
        ofAccount: true,
        caches: ["caches", "wrapper", "jdks"],
        copied: true,
      },
    ],
    // A daemon would be ended with its command.
    options: { GRADLE_OPTS: "-Dorg.gradle.daemon=false" },
    registry: [...MAVEN_CENTRAL, "plugins.gradle.org", "plugins-artifacts.gradle.org"],
    fetches: ["gradle", "./gradlew"],
  },
  bundler: {
    language: "ruby",
    programs: ["ruby", "bundle"],
    manifests: ["Gemfile"],
    lockfiles: ["Gemfile.lock"],
    homes: [
      { variable: "GEM_HOME", ...warm(".") },
      { variable: "BUNDLE_PATH", ...warm(".") },
      { path: "XDG_DATA_HOME/gem", ...warm("ruby") },
      { path: "~/.gem", ...warm("ruby") },
      { path: "/var/lib/gems", ...warm(".") },
    ],
    variables: ["GEM_PATH", "BUNDLE_GEMFILE", "BUNDLE_WITHOUT", "RBENV_ROOT", "RBENV_VERSION"],
    registry: ["rubygems.org", "index.rubygems.org"],
    upgrades: ["bundle install", "bundle add", "bundle update", "bundle remove"],
  },
  deno: {
    language: "deno",
    programs: ["deno"],
    manifests: ["deno.json", "deno.jsonc"],
    lockfiles: ["deno.lock"],
    homes: [{ path: "XDG_CACHE_HOME/deno", variable: "DENO_DIR", ...warm("."), copied: true }],
    registry: ["jsr.io", "registry.npmjs.org", "deno.land"],
    upgrades: ["deno install", "deno add", "deno outdated", "deno remove"],
  },
  dotnet: {
    language: "dotnet",
    programs: ["dotnet"],
    manifests: ["*.csproj", "*.fsproj", "*.vbproj", "*.sln", "*.slnx"],
    lockfiles: ["packages.lock.json"],
    pins: ["Directory.Packages.props", "Directory.Build.props", "global.json", "nuget.config"],
    homes: [
      { variable: "DOTNET_ROOT", shown: ALL },
      { path: "~/.nuget/packages", variable: "NUGET_PACKAGES", ...warm("."), recorded: true },
    ],
    registry: ["api.nuget.org"],
    fetches: ["dotnet restore"],
  },
  cmake: {
    language: "cmake",
    programs: ["cmake", "ctest"],
    manifests: ["CMakeLists.txt"],
    pins: ["vcpkg.json", "conanfile.txt", "conanfile.py"],
  },
  preCommit: {
    manifests: [".pre-commit-config.yaml", "prek.toml"],
    homes: [
      { path: "XDG_CACHE_HOME/prek", variable: "PREK_HOME", caches: ALL, copied: true },
      { path: "XDG_CACHE_HOME/pre-commit", variable: "PRE_COMMIT_HOME", caches: ALL, copied: true },
    ],
  },
  hermit: {
    manifests: ["hermit.hcl"],
    homes: [
      { path: "XDG_CACHE_HOME/hermit", variable: "HERMIT_STATE_DIR", ...warm("."), copied: true },
    ],
    variables: ["HERMIT_ENV", "HERMIT_BIN"],
  },
  native: { programs: ["make", "gcc", "git-lfs"] },
} satisfies Record<string, Partial<Toolchain>>;

const NOTHING: Toolchain = { programs: [], manifests: [], lockfiles: [], homes: [] };

export type ToolchainName = keyof typeof ROWS;
export const TOOLCHAINS = Object.fromEntries(
  Object.entries(ROWS).map(([name, row]) => [name, { ...NOTHING, ...row }]),
) as Record<ToolchainName, Toolchain>;

/** Each names a program, whose install commands are to see. */
export const PROGRAM_VARIABLES = [
  "CHROME_BIN",
  "CHROME_PATH",
  "FIREFOX_BIN",
  "PUPPETEER_EXECUTABLE_PATH",
];

/** Where the toolchains lie, and which version of each is meant. */
export const TOOLCHAIN_VARIABLES = [
  ...Object.keys(XDG_FOLDERS),
  ...PROGRAM_VARIABLES,
  ...Object.values(TOOLCHAINS).flatMap(({ homes, variables = [] }) => [
    ...homes.flatMap(({ variable }) => variable ?? []),
    ...variables,
  ]),
];

export function toolchainsOf(language: string): Toolchain[] {
  return Object.values(TOOLCHAINS).filter((row) => row.language === language);
}

/** Caches that still serve when they can only be read. */
function warm(...parts: string[]): Pick<Home, "shown" | "caches"> {
  return { shown: parts, caches: parts };
}
