# When a workflow named below fails on the default branch, opens a draft pull request with a fix.
name: Fix the build

on:
  workflow_run:
    workflows: [CI]
    types: [completed]

permissions: { actions: read, contents: read, pull-requests: read }

jobs:
  request:
    if: >-
      github.event.workflow_run.conclusion == 'failure' &&
      github.event.workflow_run.head_branch == github.event.repository.default_branch
    runs-on: ubuntu-latest
    outputs: { head: "${{ steps.context.outputs.head_sha }}" } # empty if no run is to start
    steps:
      - id: context
        uses: OWNER/checkrein/context@v0.2.0
        with: { out: request }
      - uses: actions/upload-artifact@v7
        with: { name: request, path: request, if-no-files-found: ignore }

  agent:
    needs: request
    if: needs.request.outputs.head
    runs-on: ubuntu-latest # this job runs the model, and holds no write token
    timeout-minutes: 30
    outputs: { artifact: "${{ steps.keep.outputs.artifact-id }}" }
    steps:
      - uses: actions/checkout@v6
        with: { ref: "${{ needs.request.outputs.head }}", persist-credentials: false }
      - uses: actions/setup-node@v6
        with: { node-version: 24 }
      - run: npm ci
      - uses: actions/download-artifact@v8
        with: { name: request, path: "${{ runner.temp }}/request" }
      - uses: OWNER/checkrein@v0.2.0
        env: { ANTHROPIC_API_KEY: "${{ secrets.ANTHROPIC_API_KEY }}" }
        with:
          context: ${{ runner.temp }}/request
          policy: ci.yaml
          prove: npm test
          require-fix: true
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
        with: { from: run, as: pull-request }
