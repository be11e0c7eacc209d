version: 1
extends: [sandboxed, protect-ci, node]

allow:
  - write: [src/**, test/**]

# A Docker job forbids namespaces, so Landlock may stand in for bubblewrap.
sandbox: confined
limits: { turns: 60, cost_usd: 3, timeout: 20m }

tests:
  - { run: npm test, expect: allow }
  - { write: src/index.js, expect: allow }
  - { write: .gitlab-ci.yml, expect: deny }
