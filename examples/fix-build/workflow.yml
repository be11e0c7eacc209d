# When the tests fail on main, fixes the code and opens a pull request.
name: Fix the build

on:
  push:
    branches: [main]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  fix:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    outputs:
      changed: ${{ steps.agent.outputs.changed }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: 24
      - run: npm ci
      - id: tests
        run: npm test 2>&1 | tee "$RUNNER_TEMP/test.log" || echo "failed=true" >> "$GITHUB_OUTPUT"

      - id: agent
        if: steps.tests.outputs.failed
        uses: OWNER/checkrein@main # placeholder: put in the repository that holds checkrein
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
        with:
          task: The tests fail with the attached log. Find the cause and fix it.
          attach: ${{ runner.temp }}/test.log
          policy: ci.yaml
          verify: npm test
          require-changes: true
          patch: ${{ runner.temp }}/agent.patch
      - if: steps.tests.outputs.failed
        uses: actions/upload-artifact@v7
        with:
          name: patch
          path: ${{ runner.temp }}/agent.patch

  # The only job with a write token. It runs no model, and nothing that the model wrote.
  propose:
    needs: fix
    if: needs.fix.outputs.changed == 'true'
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
          BRANCH: agent/fix-${{ github.run_id }}-${{ github.run_attempt }}
        run: |
          git switch -c "$BRANCH"
          git apply "$RUNNER_TEMP/agent.patch"
          git add --all
          git -c user.name=agent -c user.email=agent@example.com commit -m "Fix the build"
          git push origin "$BRANCH"
          gh pr create --head "$BRANCH" --base "$GITHUB_REF_NAME" --title "Fix the build" \
            --body "Written by an agent in $GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID"
