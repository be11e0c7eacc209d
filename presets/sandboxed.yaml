# Any command, inside the sandbox. It has no network, and a changed file still needs a write rule.
#
# With this preset, commands may also write to .git, but for its config and hooks, and the file
# tools may use the sandbox's own /tmp.
version: 1
extends: [inspect]
allow:
  - run: "*"
sandbox: required
