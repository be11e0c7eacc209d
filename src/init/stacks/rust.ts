import type { Folder, Stack } from "./stack.js";

/** GitHub's runners have rustup, which follows `rust-toolchain.toml` by itself. */
export function rustStack(folder: Folder): Stack {
  const all = /^\[workspace\]/m.test(folder.read("Cargo.toml")) ? " --workspace" : "";
  return {
    toolchain: "cargo",
    sources: ["*.rs"],
    editable: ["Cargo.toml"],
    setup: [],
    install: [folder.nearest("Cargo.lock") ? "cargo fetch --locked" : "cargo fetch"],
    fetch: ["cargo fetch"],
    warm: `cargo test${all} --no-run`,
    test: `cargo test${all}`,
    linters: ["cargo fmt --all --check", `cargo clippy${all}`],
  };
}
