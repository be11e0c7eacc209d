version: 1
# The tests run in a sandbox. List the hosts that they need under `network`, and variables under `env`.
extends: [sandboxed, node]

tests:
  - { run: npm test, expect: allow }
