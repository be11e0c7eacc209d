# One repository's policy. The ceiling in workflow.yml cuts its cost cap to $5.
version: 1
extends: [sandboxed, node]
allow:
  - write: [src/**, test/**]
limits: { cost_usd: 20 }
tests:
  - { run: npm test, expect: allow }
  - { write: package.json, expect: deny }
