# Build, test and lint a Rust crate. Build it once before the run, which unpacks its dependencies.
version: 1
extends: [inspect]
allow:
  - run: [cargo build, cargo check, cargo test, cargo clippy, cargo fmt, cargo doc]
  - run: [cargo nextest run, cargo tree, cargo metadata, cargo bench, rustc --explain]
  - run: [rustfmt, rustup show, RUSTFLAGS=*]
  - run: [cargo --version, rustc --version, cargo -V, rustc -V]
    exact: true
  - read: [~/.rustup, ~/.cargo/registry, ~/.cargo/git]
scratch: [target]
env: [RUSTFLAGS, RUST_BACKTRACE]
