import { existsSync } from "node:fs";
import { expect } from "vitest";
import { homesForDownloads, privateHomes } from "../../src/toolchains/private-homes.js";
import { OLDER_BUBBLEWRAP, shellIn } from "../sandbox/support.js";
import { testWithSandbox } from "../support/needs.js";
import { folder } from "../support/project.js";

const test = testWithSandbox();
const SECRET = "token=hidden-text";

test("a home that a variable moved is at its own path, warm, and without its logins", async () => {
  const gradle = folder({ "caches/a": "a", "gradle.properties": SECRET, "daemon/log": SECRET });
  const cargo = folder({ "registry/b": "b", "config.toml": "c", "credentials.toml": SECRET });
  const project = folder({ "server/build.gradle": "", "crates/one/Cargo.toml": "" });
  const env = { GRADLE_USER_HOME: gradle.dir, CARGO_HOME: cargo.dir };
  const { ok, sh } = await shellIn(project.dir, { env });
  expect(await ok(`cat ${gradle.path("caches/a")} $CARGO_HOME/{registry/b,config.toml}`)).toBe(
    "abc",
  );
  expect((await sh("grep -r hidden-text $GRADLE_USER_HOME $CARGO_HOME")).output).toBe("");

  await ok("cd $GRADLE_USER_HOME; echo spoiled > caches/a; touch caches/new beside");
  expect(await ok("cd $GRADLE_USER_HOME; cat caches/{a,new} beside")).toBe("spoiled\n");
  expect([gradle.read("caches/a"), existsSync(gradle.path("beside"))]).toEqual(["a", false]);
});

test("a home that does not exist yet can be made, and only in the sandbox", async () => {
  const env = { GOCACHE: "/var/no-such-folder/go", XDG_CACHE_HOME: "/opt/no-such-folder" };
  const { ok } = await shellIn(folder().dir, { env });
  await ok('mkdir -p "$GOCACHE/00" "$XDG_CACHE_HOME/tool"');
  expect(Object.values(env).filter(existsSync)).toEqual([]);
});

test("the caches and settings of a toolchain that the project does not use are left out", async () => {
  const home = folder({ ".cache/go-build/a": "", ".npm/_cacache/b": "", ".npm/_logs/c": "" });
  const { ok } = await shellIn(folder({ "go.mod": "" }).dir, { env: { HOME: home.dir } });
  await ok("test -e ~/.cache/go-build/a && test ! -e ~/.npm");
});

test("settings with a login, a denied cache, and a cache that is the whole home stay unseen", async () => {
  const home = folder({ ".cargo/config.toml": SECRET, ".cargo/git/a": SECRET, b: SECRET });
  const { sh } = await shellIn(folder({ "Cargo.toml": "", Gemfile: "" }).dir, {
    env: { HOME: home.dir, GEM_HOME: home.dir },
    hidden: [home.path(".cargo/git")],
  });
  expect((await sh("grep -rs hidden-text ~")).output).toBe("");
});

test("a rule that opens a cache for writing means the runner's own", async () => {
  const home = folder({ ".cache/go-build/a": "" });
  const { ok } = await shellIn(folder({ "go.mod": "" }).dir, {
    env: { HOME: home.dir },
    outside: [{ path: home.path(".cache/go-build"), access: "write" }],
  });
  await ok("echo b > ~/.cache/go-build/a");
  expect(home.read(".cache/go-build/a")).toBe("b\n");
});

test("without overlays a cache is copied, or else empty, and is still not spoiled", async () => {
  const home = folder({ ".cache/go-build/a": "a", "go/pkg/mod/b": "b", ".npm/_cacache/c": "" });
  const env = { HOME: home.dir, PATH: `${OLDER_BUBBLEWRAP}:${process.env.PATH}` };
  const { ok } = await shellIn(folder({ "go.mod": "", "package.json": "" }).dir, { env });
  expect(await ok("cat ~/.cache/go-build/a ~/go/pkg/mod/b; rm ~/.cache/go-build/a")).toBe("ab");
  await ok("mkdir -p ~/.npm/_cacache && test ! -e ~/.npm/_cacache/c");
  expect(home.read(".cache/go-build/a")).toBe("a");
});

test("without overlays, a command that may download can add to a cache", async () => {
  const caches = [
    "go/pkg/mod",
    ".local/share/pnpm/store",
    ".yarn/berry/cache",
    ".cache/pypoetry/virtualenvs",
  ];
  const home = folder(Object.fromEntries(caches.map((cache) => [`${cache}/a`, "a"])));
  const project = folder({
    "go.mod": "",
    "pnpm-lock.yaml": "",
    "yarn.lock": "",
    "poetry.lock": "",
  });
  const env = { HOME: home.dir, PATH: `${OLDER_BUBBLEWRAP}:${process.env.PATH}` };
  const { ok } = await shellIn(project.dir, { env, settings: { network: ["a.test"] } });
  expect(await ok(`for at in ${caches.join(" ")}; do cd ~/$at && cp a b && cat b; done`)).toBe(
    "aaaa",
  );
  expect(caches.filter((cache) => existsSync(home.path(`${cache}/b`)))).toEqual([]);
});

test.each([
  ["deno.json", ".cache/deno"],
  ["app.csproj", ".nuget/packages"],
  ["pyproject.toml", ".local/share/hatch"],
  [".pre-commit-config.yaml", ".cache/pre-commit"],
])("beside %s, what an earlier step left in ~/%s is seen", async (manifest, cache) => {
  const env = { HOME: folder({ [`${cache}/a`]: "warm" }).dir };
  const { ok } = await shellIn(folder({ [manifest]: "" }).dir, { env });
  expect(await ok(`cat ~/${cache}/a`)).toBe("warm");
});

test("with no mounts, a private home gets links, copies and variables", async () => {
  const real = folder({ ".cache/go-build/a": "a", "go/pkg/mod/b": "b", ".rustup/c": "" });
  const [home, workspace] = [folder(), folder({ "go.mod": "" }).dir];
  const paths = { isHidden: () => false };
  const setup = { baseEnv: { HOME: real.dir }, workspace, paths, findProgram: () => undefined };
  expect(await privateHomes(setup, { home: home.dir, tmp: "/tmp" })).toMatchObject({
    GOCACHE: home.path(".cache/go-build"),
    GOPATH: real.path("go"),
    RUSTUP_HOME: real.path(".rustup"),
  });
  expect(await homesForDownloads(setup, home.dir)).toEqual({ GOPATH: home.path("GOPATH") });
  expect(home.read(".cache/go-build/a") + home.read("GOPATH/pkg/mod/b")).toBe("ab");
  home.write(".cache/go-build/a", "spoiled");
  expect(real.read(".cache/go-build/a")).toBe("a");
});
