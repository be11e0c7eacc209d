name: checkrein
description: Run a coding agent under a permission policy. The step passes only if the work did.

# Each input is the flag of the same name, written by `npm run schemas`. An empty one is left out.
inputs:
  task:
    description: the task, or a slash command
  task-file:
    description: a file that holds the task
  attach:
    description: text or an image to work on; one a line
  follow-up:
    description: a message or command for when the model would stop; one a line
  instructions:
    description: appended to the system prompt
  plan:
    description: "if true, plan mode: nothing may change, and the answer is the plan"
  policy:
    description: "the policy (default: read-only)"
  ceiling:
    description: a second policy, which no policy or flag can exceed
  var:
    description: NAME=VALUE, for a variable in the policy's rules; one a line
  cwd:
    description: "the workspace; other paths do not start from it (default: .)"
  trusted-ref:
    description: take the policy and instructions from this git ref
  allow-merge:
    description: "the branch that the run may merge (default: the trusted ref)"
  model:
    description: "the model (default: claude-sonnet-5-6)"
  fallback-model:
    description: takes over when the model is overloaded or rate-limited, is not found, or refuses
  escalate:
    description: if an attempt fails, start over with this model, effort or both, as in opus,high; one a line
  second-opinion:
    description: this model reads the patch, and must accept it
  cache-ttl:
    description: "how long the prompt cache must last: 5m, 1h or auto (default: auto)"
  effort:
    description: low, medium, high, xhigh, max
  provider:
    description: anthropic, bedrock, vertex, foundry
  max-turns:
    description: "model calls of the main loop (default: 100)"
  max-cost:
    description: "cap in USD, or none (default: $5.00)"
  max-total-tokens:
    description: cap on tokens
  timeout:
    description: "for the whole run (default: 30m)"
  tool-timeout:
    description: "for one tool call or one command of a gate (default: 10m)"
  idle-timeout:
    description: "for a model stream that sends nothing; five times the default on Bedrock or a gateway (default: 2m)"
  max-retries:
    description: "retries of one model call (default: 8)"
  max-denials:
    description: "denied calls to tolerate (default: 20)"
  max-repairs:
    description: "how often a failed gate goes back to the model (default: 3)"
  context-window:
    description: compact the history before the prompt outgrows this
  verify:
    description: a command that must exit 0; one a line
  require-changes:
    description: if true, the workspace must have changed
  require-call:
    description: a command or tool that must have succeeded; one a line
  confirm-findings:
    description: review in a copy; a finding counts only if its test fails here and not on this base
  earlier-findings:
    description: the open and dismissed findings of the last review, as agent context writes them
  require-report:
    description: if true, the model must call Report
  output-schema:
    description: the report's output must satisfy this JSON Schema
  fail-on:
    description: "no finding may be at or above this: error, warning, note"
  prove:
    description: a command that must pass on a clean copy with the patch applied, and the tests intact; one a line
  setup:
    description: builds the project in each copy, before --prove; one a line
  test-report:
    description: the JUnit XML of a test runner that we do not know
  require-fix:
    description: if true, something must fail without the change and pass with it
  allow-known-failures:
    description: if true, tests that failed before the patch may still fail
  allow-test-updates:
    description: if true, tests that the patch breaks may be rewritten, if they check no less
  allow-test-changes:
    description: if true, only warn if the proof needs a change to the tests
  only-if-changed:
    description: if true, leave out --verify and --prove if nothing changed
  only-if-failing:
    description: if true, call no model unless --prove fails each time at the start
  last-good:
    description: find the first commit after this one that fails
  failed-step:
    description: what failed in CI; warn if --prove lacks it; one a line
  patch:
    description: write the changes for git apply
  apply:
    description: begin with this patch, which counts as the run's change
  include-uncommitted:
    description: if true, what is uncommitted at the start is in the patch
  require-clean:
    description: if true, no tracked file that the run may write may start modified
  session:
    description: write a session file
  resume:
    description: continue a session file, and append to it
  replay:
    description: take the model's replies from a session file
  memory:
    description: notes kept from run to run
  otel:
    description: if true, send traces where the OTEL_* variables say
  # The inputs from here on are no flags.
  context:
    description: The folder that the context action wrote. Its files are attached, its task.txt is the task unless you give one, and the run goes on from an earlier one's unpublished work.
  out:
    description: A folder to keep as an artifact. It gets events.ndjson, transcript.html, changes.patch unless patch is set, and with context, session.jsonl.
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
  markdown:
    description: The same, as Markdown that is safe to post.
    value: ${{ steps.run.outputs.markdown }}
  output:
    description: The report's output as JSON; empty if there is none.
    value: ${{ steps.run.outputs.output }}
  events:
    description: The path of the run's event log.
    value: ${{ steps.install.outputs.events }}

runs:
  using: composite
  steps:
    # By `exec`, the script's parent is the runner, beside which it looks for a Node.
    - id: install
      shell: bash
      env:
        CHECKREIN_ROOT: ${{ github.action_path }}
        CHECKREIN_PROVIDER: ${{ inputs.provider }}
        CHECKREIN_OUT: ${{ inputs.out }}
        CHECKREIN_CONTAINER: ${{ job.container.id }}
      run: exec bash "$CHECKREIN_ROOT/action/install.sh"

    # A cancelled job signals only the step's first process, so the run must be that process.
    - id: run
      if: inputs.install-only != 'true'
      shell: bash
      env:
        CHECKREIN_ROOT: ${{ github.action_path }}
        CHECKREIN_NODE: ${{ steps.install.outputs.node }}
        CHECKREIN_INPUTS: ${{ toJSON(inputs) }}
        CHECKREIN_HOST_PATHS: "[${{ toJSON(runner.temp) }}, ${{ toJSON(github.workspace) }}]"
        CHECKREIN_EVENTS: ${{ steps.install.outputs.events }}
      run: exec "${CHECKREIN_NODE:-node}" "$CHECKREIN_ROOT/action/run.js" >"$CHECKREIN_EVENTS"
