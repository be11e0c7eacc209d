# Judges each pull request, by a person or any agent, test by test. It needs no model and no key.
name: Prove

on: pull_request

permissions: { contents: read }

jobs:
  prove:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v6
        with: { fetch-depth: 0, persist-credentials: false }
      - uses: actions/setup-node@v6
        with: { node-version: 24 }
      - run: npm ci
      - uses: OWNER/checkrein/prove@v0.2.0
        with:
          base: origin/${{ github.base_ref }}
          policy: ci.yaml
          prove: npm test
          allow-known-failures: true
          allow-test-updates: true
          out: ${{ runner.temp }}/run
      - if: always()
        uses: actions/upload-artifact@v7
        with: { name: proof, path: "${{ runner.temp }}/run" }
