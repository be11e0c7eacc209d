version: 1
# Any command may run, in a sandbox with no network. The write rules and the proof judge the result.
extends: [sandboxed, protect-ci, node]

allow:
  - write: [src/**, test/**, docs/**, README.md, CHANGELOG.md]

limits: { turns: 100, cost_usd: 4, timeout: 40m } # the first attempt has half

tests:
  - { run: "npm test 2>&1 | tail -40", expect: allow }
  - { run: "node -e 'console.log(1)'", expect: allow }
  - { write: src/index.js, expect: allow }
  - { write: package.json, expect: deny }
  - { write: .github/workflows/ci.yml, expect: deny }
