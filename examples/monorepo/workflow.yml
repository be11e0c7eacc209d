# Runs one task in every folder of packages/, a job each, then merges the reports and the cost.
name: Every package

on:
  workflow_dispatch:
    inputs:
      task:
        description: What should be done in each package?
        required: true

permissions: { contents: read }

defaults:
  run:
    shell: bash

jobs:
  list:
    runs-on: ubuntu-latest
    outputs: { packages: "${{ steps.list.outputs.packages }}" }
    steps:
      - uses: actions/checkout@v6
        with: { persist-credentials: false }
      - id: list
        run: |
          packages=$(git ls-tree -d -z --name-only HEAD:packages | jq -Rsc 'split("\u0000") - [""]')
          echo "packages=$packages" >> "$GITHUB_OUTPUT"

  package:
    needs: list
    runs-on: ubuntu-latest
    timeout-minutes: 20
    strategy:
      fail-fast: false
      max-parallel: 8 # mind the API's rate limit
      matrix:
        package: ${{ fromJSON(needs.list.outputs.packages) }}
    env:
      PACKAGE: ${{ matrix.package }}
    steps:
      - uses: actions/checkout@v6
        with: { persist-credentials: false }
      - uses: actions/setup-node@v6
        with: { node-version: 24 }
      - run: npm ci
      - uses: OWNER/checkrein@v0.2.0
        env: { ANTHROPIC_API_KEY: "${{ secrets.ANTHROPIC_API_KEY }}" }
        with:
          task: "In packages/${{ matrix.package }}: ${{ inputs.task }}"
          policy: ci.yaml
          var: PACKAGE=${{ matrix.package }}
          prove: npm test --workspace "packages/$PACKAGE"
          require-report: true
          out: ${{ runner.temp }}/runs/${{ github.run_attempt }}/${{ matrix.package }}
      - if: always()
        uses: actions/upload-artifact@v7
        with:
          name: run-${{ matrix.package }}-${{ github.run_attempt }} # a matrix cannot pass ids on
          path: ${{ runner.temp }}/runs

  report:
    needs: [list, package]
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: OWNER/checkrein@v0.2.0
        with: { install-only: true }
      - uses: actions/download-artifact@v8
        with: { pattern: run-*, merge-multiple: true, path: attempts }
      # The logs are named from the list, not by a glob, so a job that left none is seen.
      - env:
          PACKAGES: ${{ needs.list.outputs.packages }}
        run: |
          for attempt in $(ls -v attempts); do cp -rT "attempts/$attempt" runs; done # the last wins
          mapfile -t logs < <(jq -r '.[] | "runs/\(.)/events.ndjson"' <<< "$PACKAGES")
          agent report "${logs[@]}" >> "$GITHUB_STEP_SUMMARY"
