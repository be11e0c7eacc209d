# Diagnoses and repairs a workflow named below when it fails on the default branch, or for a bot.
name: Fix the build
on:
  workflow_run:
    workflows: [CI]
    types: [completed]
concurrency: fix-${{ github.event.workflow_run.workflow_id }}-${{ github.event.workflow_run.head_branch }}
permissions: { actions: read, contents: read, pull-requests: read }
jobs:
  request:
    if: >-
      github.event.workflow_run.conclusion == 'failure' &&
      (github.event.workflow_run.head_branch == github.event.repository.default_branch ||
      startsWith(github.event.workflow_run.head_branch, 'dependabot/') ||
      startsWith(github.event.workflow_run.head_branch, 'renovate/') ||
      startsWith(github.event.workflow_run.head_branch, 'checkrein'))
    runs-on: ubuntu-latest
    outputs:
      head: ${{ steps.context.outputs.head_sha }} # empty if no run is to start
      number: ${{ steps.context.outputs.number }}
      branch: ${{ steps.context.outputs.fix_branch }}
    steps:
      - id: context
        uses: OWNER/checkrein/context@v0.2.0
        with: { out: request, daily-runs: 10 }
      - uses: actions/upload-artifact@v7
        with: { name: request, path: request, if-no-files-found: ignore }
  agent:
    needs: request
    if: needs.request.outputs.head
    runs-on: ubuntu-latest # this job runs the model, and holds no write token
    timeout-minutes: 50
    outputs: { artifact: "${{ steps.keep.outputs.artifact-id }}" }
    steps:
      - uses: actions/checkout@v6
        with:
          { ref: "${{ needs.request.outputs.head }}", fetch-depth: 0, persist-credentials: false }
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
          trusted-ref: refs/remotes/origin/${{ github.event.repository.default_branch }}
          prove: |
            npm run lint --if-present
            npm test
          only-if-failing: true
          require-fix: true
          allow-known-failures: true
          escalate: opus,high
          second-opinion: opus
          out: ${{ runner.temp }}/run
      - id: keep
        if: always()
        uses: actions/upload-artifact@v7
        with: { name: run, path: "${{ runner.temp }}/run" }
  publish:
    needs: [request, agent]
    if: always() && needs.agent.result != 'skipped' && needs.agent.outputs.artifact
    runs-on: ubuntu-latest
    permissions: { actions: write, contents: write, issues: write, pull-requests: write }
    steps:
      - uses: actions/download-artifact@v8
        with: { artifact-ids: "${{ needs.agent.outputs.artifact }}", path: run }
      - uses: OWNER/checkrein/publish@v0.2.0
        with:
          from: run
          as: rerun ${{ needs.request.outputs.number && 'push comment' || 'pull-request issue' }}
          number: ${{ needs.request.outputs.number }}
          head: ${{ needs.request.outputs.head }}
          base: ${{ github.event.workflow_run.head_branch }}
          branch: ${{ needs.request.outputs.branch }}
