import { join } from "node:path";
import { listFolders } from "../../toolchains/projects.js";
import type { Folder, Stack } from "./stack.js";

const NEXTEST_FILE = ".config/nextest.toml";
const NEXTEST_SETTINGS = `[profile.ci]
fail-fast = false

[profile.ci.junit]
path = "junit.xml"
`;
const JUNIT_SETTING = /^\[profile\.([\w-]+)\.junit\][^[]*?^path *= *["']([\w./-]+)/m;
const OWN_HARNESS = /^\[\[test\]\][^[]*^harness *= *false/m;

/** GitHub's runners have rustup, which follows `rust-toolchain.toml` by itself. */
export function rustStack(folder: Folder): Stack {
  const all = /^\[workspace\]/m.test(folder.read("Cargo.toml")) ? " --workspace" : "";
  const stack: Stack = {
    toolchain: "cargo",
    sources: [],
    setup: [],
    install: [folder.nearest("Cargo.lock") ? "cargo fetch --locked" : "cargo fetch"],
    warm: `cargo test${all} --no-run || true`,
    test: `cargo test${all}`,
  };

  // Cargo writes no report. Nextest does, but runs neither doctests nor a harness of one's own.
  const crates = all ? listFolders(folder.path(".")).map(({ path }) => path) : ["."];
  const own = folder.read(NEXTEST_FILE);
  const [, profile, file] = JUNIT_SETTING.exec(own || NEXTEST_SETTINGS) ?? [];
  const isCustom = crates.some((crate) => OWN_HARNESS.test(folder.read(join(crate, "Cargo.toml"))));
  // A member's `target` lies at the top of its workspace.
  const isMember = ![undefined, `${folder.prefix}Cargo.lock`].includes(
    folder.nearest("Cargo.lock"),
  );
  if (!profile || isCustom || isMember) return stack;
  const hasLibrary = crates.some((crate) => folder.has(join(crate, "src/lib.rs")));
  const doctests = hasLibrary ? ` && cargo test${all} --doc` : "";
  return {
    ...stack,
    setup: [{ uses: "taiki-e/install-action@v2", with: { tool: "nextest" } }],
    test: `cargo nextest run${all} --profile ${profile}${doctests}`,
    report: `target/nextest/${profile}/${file}`,
    files: own ? {} : { [NEXTEST_FILE]: NEXTEST_SETTINGS },
  };
}
