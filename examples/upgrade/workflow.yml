# Upgrades one dependency, fixes what that breaks, and opens a draft pull request.
name: Upgrade a dependency

on:
  workflow_dispatch:
    inputs:
      dependency:
        description: Which dependency, and to which version?
        required: true

permissions: { contents: read }

jobs:
  agent:
    runs-on: ubuntu-latest # this job runs the model, and holds no write token
    timeout-minutes: 40
    outputs: { artifact: "${{ steps.keep.outputs.artifact-id }}" }
    steps:
      - uses: actions/checkout@v6
        with: { persist-credentials: false }
      - uses: actions/setup-node@v6
        with: { node-version: 24 }
      - run: npm ci
      - uses: OWNER/checkrein@v0.2.0
        env: { ANTHROPIC_API_KEY: "${{ secrets.ANTHROPIC_API_KEY }}" }
        with:
          task: "Upgrade this dependency, with its lockfile, and fix what that breaks: ${{ inputs.dependency }}"
          policy: ci.yaml
          # The clean copy has the old dependencies, so the proof installs first.
          prove: |
            npm ci
            npm test
          include-uncommitted: true # for a step above that begins the upgrade
          require-changes: true
          out: ${{ runner.temp }}/run
      - id: keep
        if: always()
        uses: actions/upload-artifact@v7
        with: { name: run, path: "${{ runner.temp }}/run" }

  publish:
    needs: agent
    runs-on: ubuntu-latest
    permissions: { contents: write, pull-requests: write }
    steps:
      - uses: actions/download-artifact@v8
        with: { artifact-ids: "${{ needs.agent.outputs.artifact }}", path: run }
      - uses: OWNER/checkrein/publish@v0.2.0
        with:
          from: run
          as: pull-request
          title: Upgrade ${{ inputs.dependency }}
