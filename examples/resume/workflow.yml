# If a run ends at a limit, a later job goes on from its session and its changes.
name: Resume

on:
  workflow_dispatch:
    inputs:
      task:
        description: What should be changed?
        required: true

permissions: { contents: read }

jobs:
  start:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    outputs:
      status: ${{ steps.agent.outputs.status }}
      artifact: ${{ steps.keep.outputs.artifact-id }} # a re-run has a new one
    steps:
      - uses: actions/checkout@v6
        with: { persist-credentials: false }
      - uses: actions/setup-node@v6
        with: { node-version: 24 }
      - run: npm ci
      - id: agent
        continue-on-error: true
        uses: OWNER/checkrein@v0.2.0
        env: { ANTHROPIC_API_KEY: "${{ secrets.ANTHROPIC_API_KEY }}" }
        with:
          task: ${{ inputs.task }}
          policy: ci.yaml
          prove: npm test
          require-changes: true
          session: ${{ runner.temp }}/first/session.jsonl
          out: ${{ runner.temp }}/first
      - id: keep
        uses: actions/upload-artifact@v7
        with: { name: first, path: "${{ runner.temp }}/first" }
      # A limit is left to the next job. Every other failure is final.
      - if: steps.agent.outcome == 'failure' && steps.agent.outputs.status != 'limit'
        run: exit 1

  resume:
    needs: start
    if: needs.start.outputs.status == 'limit'
    # Give this environment required reviewers, and a person decides whether to spend more.
    environment: more-budget
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
        with: { persist-credentials: false }
      - uses: actions/setup-node@v6
        with: { node-version: 24 }
      - run: npm ci
      - uses: actions/download-artifact@v8
        with:
          { artifact-ids: "${{ needs.start.outputs.artifact }}", path: "${{ runner.temp }}/first" }
      - uses: OWNER/checkrein@v0.2.0
        env: { ANTHROPIC_API_KEY: "${{ secrets.ANTHROPIC_API_KEY }}" }
        with:
          task: Go on with the task.
          resume: ${{ runner.temp }}/first/session.jsonl
          apply: ${{ runner.temp }}/first/changes.patch # a session does not hold the files
          policy: ci.yaml
          prove: npm test
          require-report: true
          out: ${{ runner.temp }}/second
      - if: always()
        uses: actions/upload-artifact@v7
        with: { name: second, path: "${{ runner.temp }}/second" }
