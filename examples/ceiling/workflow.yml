# A reusable workflow for a whole organisation. It holds the ceiling, which no repository's policy
# can exceed. Keep it in a central repository as .github/workflows/agent.yml, and call it so:
#
#   jobs:
#     agent:
#       uses: acme/ci/.github/workflows/agent.yml@v1
#       with: { task: Fix the failing test }
#       secrets: inherit
name: Agent under a ceiling

on:
  workflow_call:
    inputs:
      task: { type: string, required: true }
      policy: { type: string, default: ci.yaml }
      prove: { type: string, default: npm test }
    secrets:
      ANTHROPIC_API_KEY: { required: true }

permissions: { contents: read }

defaults: { run: { shell: bash } }

jobs:
  agent:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v6
        with: { persist-credentials: false }
      - uses: actions/setup-node@v6
        with: { node-version: 24 }
      # An install script would run outside the sandbox, where it could change the steps below.
      - run: npm ci --ignore-scripts
      - name: Write the ceiling
        run: printf %s "$CEILING" > "$RUNNER_TEMP/ceiling.yaml"
        env:
          CEILING: |
            version: 1
            extends: [sandboxed, protect-ci, node]
            allow:
              - write: "**"
              - tool: Agent
            network: [registry.npmjs.org]
            limits: { cost_usd: 5, timeout: 30m }
      - uses: OWNER/checkrein@v0.2.0
        env: { ANTHROPIC_API_KEY: "${{ secrets.ANTHROPIC_API_KEY }}" }
        with:
          task: ${{ inputs.task }}
          policy: ${{ inputs.policy }}
          ceiling: ${{ runner.temp }}/ceiling.yaml
          prove: ${{ inputs.prove }}
          patch: ${{ runner.temp }}/agent.patch
      - uses: actions/upload-artifact@v7
        with: { name: patch, path: "${{ runner.temp }}/agent.patch" }
