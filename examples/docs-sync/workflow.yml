# After a change to the code, opens a pull request if the docs no longer match it.
name: Keep the docs in step

on:
  push:
    branches: [main]
    paths: [src/**]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  docs:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    outputs:
      changed: ${{ steps.agent.outputs.changed }}
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          persist-credentials: false
      - env:
          BEFORE: ${{ github.event.before }}
        run: git diff "$BEFORE" HEAD -- src > "$RUNNER_TEMP/code.diff"

      - id: agent
        uses: OWNER/checkrein@main # placeholder: put in the repository that holds checkrein
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
        with:
          task: Fix whatever the attached change made untrue in README.md and docs/. Change nothing else.
          attach: ${{ runner.temp }}/code.diff
          policy: ci.yaml
          # No change may be the right answer, so the model must say that it looked.
          require-report: true
          patch: ${{ runner.temp }}/agent.patch
      - uses: actions/upload-artifact@v7
        with:
          name: patch
          path: ${{ runner.temp }}/agent.patch

  # The only job with a write token. It runs no model, and nothing that the model wrote.
  propose:
    needs: docs
    if: needs.docs.outputs.changed == 'true'
    runs-on: ubuntu-latest
    permissions:
      contents: write
      pull-requests: write
    steps:
      - uses: actions/checkout@v6
      - uses: actions/download-artifact@v8
        with:
          name: patch
          path: ${{ runner.temp }}
      - env:
          GH_TOKEN: ${{ github.token }}
          BRANCH: agent/docs-${{ github.run_id }}-${{ github.run_attempt }}
        run: |
          git switch -c "$BRANCH"
          git apply "$RUNNER_TEMP/agent.patch"
          git add --all
          git -c user.name=agent -c user.email=agent@example.com commit -m "Bring the docs up to date"
          git push origin "$BRANCH"
          gh pr create --head "$BRANCH" --base "$GITHUB_REF_NAME" --title "Bring the docs up to date" \
            --body "Written by an agent in $GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID"
