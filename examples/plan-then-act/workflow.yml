# A strong model plans while nothing can change. Then a cheaper one carries the plan out.
name: Plan, then act

on:
  workflow_dispatch:
    inputs:
      task:
        description: What should be changed?
        required: true

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  agent:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: 24
      - run: npm ci

      - uses: OWNER/checkrein@main # placeholder: put in the repository that holds checkrein
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
        with:
          task: ${{ inputs.task }}
          policy: ci.yaml
          model: claude-opus-5-5
          plan: true
          follow-up: |
            /plan off
            /model claude-sonnet-5-6
            Carry out your plan.
          # The gates are judged once, after the last follow-up.
          verify: npm test
          require-changes: true
          patch: ${{ runner.temp }}/agent.patch
      - uses: actions/upload-artifact@v7
        with:
          name: patch
          path: ${{ runner.temp }}/agent.patch
