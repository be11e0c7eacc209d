# Turns a new issue into JSON, and labels it from that.
name: Triage

on:
  issues:
    types: [opened]

permissions: { contents: read, issues: read }

jobs:
  agent:
    runs-on: ubuntu-latest # this job runs the model, and holds no write token
    timeout-minutes: 10
    outputs: { artifact: "${{ steps.keep.outputs.artifact-id }}" }
    steps:
      - uses: actions/checkout@v6
        with: { persist-credentials: false }
      # Anyone can write an issue, so it goes in as data, never as the task.
      - id: context
        uses: OWNER/checkrein/context@v0.2.0
        with: { allow-actor: "*" }
      - if: steps.context.outputs.run == 'true'
        uses: OWNER/checkrein@v0.2.0
        env: { ANTHROPIC_API_KEY: "${{ secrets.ANTHROPIC_API_KEY }}" }
        with:
          task: Triage the attached issue. Look at the code that it is about.
          context: ${{ runner.temp }}/request
          policy: ci.yaml
          output-schema: triage.schema.json
          out: ${{ runner.temp }}/run
      - id: keep
        if: always() && steps.context.outputs.run == 'true'
        uses: actions/upload-artifact@v7
        with: { name: run, path: "${{ runner.temp }}/run" }

  publish:
    needs: agent
    if: needs.agent.outputs.artifact
    runs-on: ubuntu-latest
    permissions: { issues: write }
    steps:
      - uses: actions/download-artifact@v8
        with: { artifact-ids: "${{ needs.agent.outputs.artifact }}", path: run }
      - uses: OWNER/checkrein/publish@v0.2.0
        with:
          from: run
          as: labels
          label: |
            bug
            enhancement
            question
