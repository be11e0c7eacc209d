# Reviews a pull request. The job is red if the review has a finding of severity `error`.
name: Review

on: pull_request

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  review:
    # A fork's pull request gets no secrets.
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          persist-credentials: false
      - env:
          BASE: ${{ github.event.pull_request.base.sha }}
          TIP: ${{ github.event.pull_request.head.sha }}
        # The checkout is a merge commit, but a review's line numbers are those of the branch.
        run: |
          git switch --detach "$TIP"
          git diff "$BASE...$TIP" > "$RUNNER_TEMP/pr.diff"

      - id: agent
        uses: OWNER/checkrein@main # placeholder: put in the repository that holds checkrein
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
        with:
          task: Review the attached diff for bugs. Read the code around it. Report each with its lines.
          attach: ${{ runner.temp }}/pr.diff
          policy: ci.yaml
          # The pull request cannot change the policy or the instructions of its own review.
          trusted-ref: ${{ github.event.pull_request.base.sha }}
          fail-on: error

      - if: ${{ !cancelled() && steps.agent.outputs.events }}
        env:
          EVENTS: ${{ steps.agent.outputs.events }}
        # Exit 1 says only that the run failed, and that review must be posted too.
        run: |
          agent report "$EVENTS" --format github-review --diff "$RUNNER_TEMP/pr.diff" \
            > "$RUNNER_TEMP/review.json" || [ $? = 1 ]
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: review
          path: ${{ runner.temp }}/review.json

  # The only job with a write token. No model runs in it.
  post:
    needs: review
    if: ${{ !cancelled() && needs.review.result != 'skipped' }}
    runs-on: ubuntu-latest
    permissions:
      pull-requests: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: review
      - env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
          HEAD: ${{ github.event.pull_request.head.sha }}
        run: |
          jq --arg head "$HEAD" '.commit_id = $head' review.json |
            gh api "repos/$GITHUB_REPOSITORY/pulls/$NUMBER/reviews" --input - --silent
