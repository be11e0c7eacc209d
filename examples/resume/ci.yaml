version: 1
extends: [sandboxed, protect-ci, node]

allow:
  - write: [src/**, test/**]

limits: { turns: 30, cost_usd: 2, timeout: 20m } # counted afresh in each job

tests:
  - { run: npm test, expect: allow }
  - { write: src/index.js, expect: allow }
  - { write: package.json, expect: deny }
