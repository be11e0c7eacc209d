# "/agent fix this" becomes a draft pull request, or a commit on one. A question gets its answer.
name: Bot
on: [issue_comment, pull_request_review, pull_request_review_comment]
concurrency:
  group: bot-${{ github.event.issue.number || github.event.pull_request.number }}
  queue: max # requests wait their turn
permissions: { contents: read }
jobs:
  request:
    if: github.event.action != 'edited' && contains(github.event.comment.body || github.event.review.body, '/agent')
    runs-on: ubuntu-latest
    permissions: { actions: read, contents: read, issues: write, pull-requests: write }
    outputs: { head: "${{ steps.context.outputs.head_sha }}" } # empty if no run is to start
    steps:
      - id: context
        uses: OWNER/checkrein/context@v0.2.0
        with: { trigger: /agent, progress: true, out: request }
      - uses: actions/upload-artifact@v7
        with: { name: request, path: request, if-no-files-found: ignore }
  agent:
    needs: request
    if: needs.request.outputs.head
    runs-on: ubuntu-latest # this job runs the model, and holds no write token
    timeout-minutes: 50
    outputs: { artifact: "${{ steps.keep.outputs.artifact-id }}" } # a re-run has a new one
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
          prove: npm test
          only-if-changed: true
          allow-known-failures: true
          allow-test-updates: true
          escalate: opus,high
          second-opinion: opus
          out: ${{ runner.temp }}/run
      - id: keep
        if: always()
        uses: actions/upload-artifact@v7
        with: { name: run, path: "${{ runner.temp }}/run" }
  publish:
    needs: [request, agent]
    if: always() && needs.request.outputs.head
    runs-on: ubuntu-latest
    permissions: { contents: write, issues: write, pull-requests: write }
    steps:
      - if: needs.agent.outputs.artifact
        uses: actions/download-artifact@v8
        with: { artifact-ids: "${{ needs.agent.outputs.artifact }}", path: run }
      - uses: OWNER/checkrein/publish@v0.2.0
        with:
          from: run
          as: comment ${{ (github.event.issue.pull_request || github.event.pull_request) && 'push' || 'pull-request' }}
          head: ${{ needs.request.outputs.head }}
