# A strong model plans while nothing can change. Then a cheaper one carries the plan out.
name: Plan, then act

on:
  workflow_dispatch:
    inputs:
      task:
        description: What should be changed?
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
          task: ${{ inputs.task }}
          policy: ci.yaml
          model: claude-opus-5-5
          plan: true
          follow-up: |
            /plan off
            /model claude-sonnet-5-6
            Carry out your plan. Begin your answer with a line that is the commit's title.
          # The gates are judged once, after the last follow-up.
          prove: npm test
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
        with: { from: run, as: pull-request }
