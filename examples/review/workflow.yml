name: Review # red if there is a finding of severity `error`; a later push gets only new findings
on: pull_request
permissions: { contents: read, pull-requests: read }
jobs:
  agent: # runs the model, and holds no write token
    runs-on: ubuntu-latest
    timeout-minutes: 20
    outputs: { run: "${{ steps.context.outputs.run }}" }
    steps:
      - uses: actions/checkout@v6
        with:
          {
            ref: "${{ github.event.pull_request.head.sha }}",
            fetch-depth: 0,
            persist-credentials: false,
          }
      - id: context
        uses: OWNER/checkrein/context@v0.2.0
      - if: steps.context.outputs.run == 'true'
        uses: OWNER/checkrein@v0.2.0
        env: { ANTHROPIC_API_KEY: "${{ secrets.ANTHROPIC_API_KEY }}" }
        with:
          context: ${{ runner.temp }}/request
          policy: ci.yaml
          trusted-ref: ${{ steps.context.outputs.base_sha }} # it cannot change the rules of its own review
          fail-on: error
          out: ${{ runner.temp }}/run
      - if: always() && steps.context.outputs.run == 'true'
        uses: actions/upload-artifact@v7
        with: { name: run, path: "${{ runner.temp }}/run" }
  publish:
    needs: agent
    if: ${{ !cancelled() && needs.agent.outputs.run == 'true' }}
    runs-on: ubuntu-latest
    permissions: { contents: read, pull-requests: write }
    steps:
      - uses: actions/download-artifact@v8
        with: { name: run, path: run }
      - uses: OWNER/checkrein/publish@v0.2.0
        with: { from: run, as: review }
