# If a run ends at a limit, a later job goes on from its session and its changes.
name: Resume

on:
  workflow_dispatch:
    inputs:
      task:
        description: What should be changed?
        required: true

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  start:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    outputs:
      status: ${{ steps.agent.outputs.status }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: 24
      - run: npm ci

      - id: agent
        continue-on-error: true
        uses: OWNER/checkrein@main # placeholder: put in the repository that holds checkrein
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
        with:
          task: ${{ inputs.task }}
          policy: ci.yaml
          verify: npm test
          require-changes: true
          session: ${{ runner.temp }}/session.jsonl
          patch: ${{ runner.temp }}/first.patch
      - uses: actions/upload-artifact@v7
        with:
          name: first
          path: |
            ${{ runner.temp }}/session.jsonl
            ${{ runner.temp }}/first.patch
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
        with:
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: 24
      - run: npm ci
      - uses: actions/download-artifact@v8
        with:
          name: first
          path: ${{ runner.temp }}
      # A session holds the conversation, not the files.
      - run: git apply --allow-empty "$RUNNER_TEMP/first.patch"

      - uses: OWNER/checkrein@main # placeholder: put in the repository that holds checkrein
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
        with:
          task: Go on with the task.
          resume: ${{ runner.temp }}/session.jsonl
          policy: ci.yaml
          verify: npm test
          require-report: true
          patch: ${{ runner.temp }}/second.patch # applies on top of first.patch
      - uses: actions/upload-artifact@v7
        with:
          name: second
          path: ${{ runner.temp }}/second.patch
