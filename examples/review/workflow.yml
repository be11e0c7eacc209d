name: Review # red while a test confirms a finding of severity `error`
on: [pull_request, merge_group]
permissions: { contents: read, pull-requests: read }
concurrency: review-${{ github.event.pull_request.number || github.run_id }} # each builds on the last
jobs:
  agent:
    runs-on: ubuntu-latest # this job runs the model, and holds no write token
    outputs: { artifact: "${{ steps.keep.outputs.artifact-id }}" }
    steps:
      - { id: event, uses: OWNER/checkrein/context@v0.2.0 }
      - uses: actions/checkout@v6
        with:
          { ref: "${{ steps.event.outputs.head_sha }}", fetch-depth: 0, persist-credentials: false }
      - if: steps.event.outputs.run == 'true' && !steps.event.outputs.fork
        uses: actions/setup-node@v6
        with: { node-version: 24 }
      - if: steps.event.outputs.run == 'true' && !steps.event.outputs.fork
        run: npm ci
      - if: steps.event.outputs.run == 'true'
        uses: OWNER/checkrein@v0.2.0
        env: { ANTHROPIC_API_KEY: "${{ secrets.ANTHROPIC_API_KEY }}" }
        with:
          context: ${{ runner.temp }}/request
          policy: ci.yaml
          trusted-ref: ${{ steps.event.outputs.base_sha }} # so it cannot change its own policy
          confirm-findings: ${{ steps.event.outputs.base_sha }}
          plan: ${{ steps.event.outputs.fork }} # a fork's code is only read
          fail-on: error
          prove: npm test # a suggestion must not break it
          out: ${{ runner.temp }}/run
      - id: keep
        if: always() && steps.event.outputs.run == 'true'
        uses: actions/upload-artifact@v7
        with: { name: run, path: "${{ runner.temp }}/run" }
  publish:
    needs: agent
    if: ${{ !cancelled() && needs.agent.outputs.artifact }}
    runs-on: ubuntu-latest
    permissions: { contents: read, pull-requests: write }
    steps:
      - uses: actions/download-artifact@v8
        with: { artifact-ids: "${{ needs.agent.outputs.artifact }}", path: run }
      - uses: OWNER/checkrein/publish@v0.2.0
        with: { from: run, as: review }
