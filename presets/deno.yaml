# Test and lint a Deno project. Fetch its dependencies before the run.
version: 1
extends: [inspect]
allow:
  - run: [deno test, deno check, deno lint, deno fmt, deno coverage, deno doc, deno info]
  - run: [deno task test, "deno task test:*", deno task lint, deno task check, deno task build]
  - run: deno --version
    exact: true
scratch: [coverage]
