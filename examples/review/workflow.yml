name: Review # red if there is a finding of severity `error`; a later push gets only new findings
on: pull_request
permissions: { contents: read, pull-requests: read }
jobs:
  agent:
    runs-on: ubuntu-latest # this job runs the model, and holds no write token
    outputs: { artifact: "${{ steps.keep.outputs.artifact-id }}" }
    steps:
      - { id: event, uses: OWNER/checkrein/context@v0.2.0 }
      - uses: actions/checkout@v6
        with:
          { ref: "${{ steps.event.outputs.head_sha }}", fetch-depth: 0, persist-credentials: false }
      - if: steps.event.outputs.run == 'true'
        uses: OWNER/checkrein@v0.2.0
        env: { ANTHROPIC_API_KEY: "${{ secrets.ANTHROPIC_API_KEY }}" }
        with:
          context: ${{ runner.temp }}/request
          policy: ci.yaml
          trusted-ref: ${{ steps.event.outputs.base_sha }} # so it cannot change its own policy
          fail-on: error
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
