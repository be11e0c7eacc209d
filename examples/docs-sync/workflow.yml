# After a change to the code, opens a draft pull request if the docs no longer match it.
name: Keep the docs in step

on:
  push:
    branches: [main]
    paths: [src/**]

permissions: { contents: read }

jobs:
  agent:
    runs-on: ubuntu-latest # this job runs the model, and holds no write token
    timeout-minutes: 20
    outputs: { artifact: "${{ steps.keep.outputs.artifact-id }}" }
    steps:
      - uses: actions/checkout@v6
        with: { fetch-depth: 0, persist-credentials: false }
      - uses: OWNER/checkrein@v0.2.0
        env: { ANTHROPIC_API_KEY: "${{ secrets.ANTHROPIC_API_KEY }}" }
        with:
          task: >-
            Read `git diff ${{ github.event.before }} HEAD -- src`.
            Fix whatever it made untrue in README.md and docs/. Change nothing else.
          policy: ci.yaml
          # No change may be the right answer, so the model must say that it looked.
          require-report: true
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
        with: { from: run, as: pull-request, title: Bring the docs up to date }
