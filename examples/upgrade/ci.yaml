version: 1
extends: [sandboxed, protect-ci, node]

allow:
  - write: [package.json, package-lock.json, src/**, test/**]
  - fetch: [github.com, raw.githubusercontent.com] # for changelogs

# Every command may reach the registry, those of the proof too.
network: [registry.npmjs.org]
limits: { turns: 80, cost_usd: 4, timeout: 30m }

tests:
  - { run: npm install left-pad@latest, expect: allow }
  - { write: package-lock.json, expect: allow }
  - { write: .github/workflows/ci.yml, expect: deny }
