# Turns a new issue into JSON, and labels it from that.
name: Triage

on:
  issues:
    types: [opened]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  triage:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    outputs:
      triage: ${{ steps.agent.outputs.output }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      # Anyone can write an issue, so it goes in as data, never as the task.
      - run: jq '.issue | {title, body}' "$GITHUB_EVENT_PATH" > "$RUNNER_TEMP/issue.json"

      - id: agent
        uses: OWNER/checkrein@main # placeholder: put in the repository that holds checkrein
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
        with:
          task: Triage the attached issue. Look at the code that it is about.
          attach: ${{ runner.temp }}/issue.json
          policy: ci.yaml
          output-schema: triage.schema.json

  # The only job with a write token. The schema's enums bound the labels that it can set.
  label:
    needs: triage
    runs-on: ubuntu-latest
    permissions:
      issues: write
    steps:
      - env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.issue.number }}
          TRIAGE: ${{ needs.triage.outputs.triage }}
        run: |
          jq '{labels: [.kind, "priority: \(.priority)"]}' <<< "$TRIAGE" |
            gh api "repos/$GITHUB_REPOSITORY/issues/$NUMBER/labels" --input - --silent
