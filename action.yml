name: checkrein
description: Run a coding agent under a permission policy. The step passes only if the work did.

# Each input is the flag of the same name. An empty one is left out.
inputs:
  task:
    description: The task, or a slash command.
  task-file:
    description: A file that holds the task.
  attach:
    description: Files of data to work on, one a line.
  policy:
    description: The permission policy. Without one the run can only read.
  var:
    description: NAME=VALUE for the policy's rules, one a line.
  cwd:
    description: The workspace. Paths in other inputs stay relative to the checkout.
  trusted-ref:
    description: Take the policy and the project's instructions from this git ref.
  model:
    description: The model's id.
  effort:
    description: low, medium, high, xhigh or max.
  provider:
    description: anthropic, bedrock, vertex or foundry. That cloud's SDK is installed, also under install-only.
  instructions:
    description: Appended to the system prompt.
  max-turns:
    description: The most model calls of the main loop.
  max-cost:
    description: The most US dollars to spend, or none.
  max-total-tokens:
    description: The most tokens to use.
  max-denials:
    description: The most denied calls to tolerate.
  max-repairs:
    description: How often a failed gate goes back to the model.
  max-retries:
    description: The most retries of one model call.
  timeout:
    description: For the whole run, such as 15m. Keep it below the job's timeout-minutes.
  tool-timeout:
    description: For one tool call or verify command.
  idle-timeout:
    description: For a model stream that sends nothing.
  context-window:
    description: Compact the history before the prompt outgrows so many tokens.
  verify:
    description: Commands that must exit 0, one a line.
  require-changes:
    description: If true, the workspace must have changed.
  require-call:
    description: Commands or tools that must have succeeded, one a line.
  require-report:
    description: If true, the model must call Report.
  output-schema:
    description: A JSON Schema file that the report's output must satisfy.
  fail-on:
    description: Fail on a finding of this severity or above (error, warning, note).
  patch:
    description: Write the run's changes to this file, for git apply.
  plan:
    description: If true, start in plan mode.
  follow-up:
    description: Queued messages or slash commands, one a line.
  session:
    description: Write the session to this file.
  resume:
    description: Continue the session in this file.
  replay:
    description: Take the model's replies from this session file.
  memory:
    description: A file of notes kept from run to run.
  args:
    description: Any other flags. Quotes group words; nothing is expanded.
  install-only:
    description: If true, only put the agent command on PATH for later steps.

outputs:
  status:
    description: success, failed, config_error, denied, limit, api_error, internal_error or aborted.
    value: ${{ steps.run.outputs.status }}
  reason:
    description: Why the run ended so.
    value: ${{ steps.run.outputs.reason }}
  exit_code:
    description: The command's exit code.
    value: ${{ steps.run.outputs.exit_code }}
  cost_usd:
    description: What the run cost; empty if a price is unknown.
    value: ${{ steps.run.outputs.cost_usd }}
  changed:
    description: true if a file changed, else false.
    value: ${{ steps.run.outputs.changed }}
  text:
    description: The final answer, or the report's summary.
    value: ${{ steps.run.outputs.text }}
  output:
    description: The report's output as JSON; empty if there is none.
    value: ${{ steps.run.outputs.output }}
  events:
    description: The path of the run's event log, outside the workspace.
    value: ${{ steps.install.outputs.events }}

runs:
  using: composite
  steps:
    - id: install
      shell: bash
      env:
        CHECKREIN_ROOT: ${{ github.action_path }}
        CHECKREIN_PROVIDER: ${{ inputs.provider }}
      run: bash "$CHECKREIN_ROOT/action/install.sh"

    # A cancelled job signals only the step's first process, so the run must be that process.
    - id: run
      if: inputs.install-only != 'true'
      shell: bash
      env:
        CHECKREIN_ROOT: ${{ github.action_path }}
        CHECKREIN_INPUTS: ${{ toJSON(inputs) }}
        CHECKREIN_EVENTS: ${{ steps.install.outputs.events }}
      run: exec node "$CHECKREIN_ROOT/action/run.js" >"$CHECKREIN_EVENTS"
