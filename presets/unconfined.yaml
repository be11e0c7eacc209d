# Everything, with no sandbox. Use it only in a container that is thrown away.
version: 1
allow:
  - write: /
  - run: "*"
  - tool: "*"
  - fetch: all
env: ["*"]
network: [all]
sandbox: "off"
unprotect: [.env, .env.*, .git/config, .git/**, .github/workflows/**]
