name: checkrein prove
description: Judge a pull request's patch on a clean copy, test by test. It needs no model and no key.

# Each input is the flag of the same name, written by `npm run schemas`. An empty one is left out.
inputs:
  base:
    description: prove the checkout against its merge base with this ref
  apply:
    description: prove this patch for the checkout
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
  policy:
    description: a policy, if the commands need hosts or variables
  ceiling:
    description: a second policy, which no policy or flag can exceed
  var:
    description: NAME=VALUE, for a variable in the policy's rules; one a line
  cwd:
    description: "the workspace; other paths do not start from it (default: .)"
  trusted-ref:
    description: take the policy and instructions from this git ref
  timeout:
    description: "for the whole run (default: 30m)"
  tool-timeout:
    description: "for one command (default: 10m)"
  # The inputs from here on are no flags.
  out:
    description: A folder to keep as an artifact. It gets events.ndjson and transcript.html.

outputs:
  status:
    description: success, failed, config_error, limit, internal_error or aborted.
    value: ${{ steps.prove.outputs.status }}
  reason:
    description: Why the proof ended so.
    value: ${{ steps.prove.outputs.reason }}
  events:
    description: The path of the event log.
    value: ${{ steps.install.outputs.events }}

runs:
  using: composite
  steps:
    - id: install
      shell: bash
      env:
        CHECKREIN_ROOT: ${{ github.action_path }}/..
        CHECKREIN_OUT: ${{ inputs.out }}
        CHECKREIN_CONTAINER: ${{ job.container.id }}
      run: exec bash "$CHECKREIN_ROOT/action/install.sh"

    # A cancelled job signals only the step's first process, so the proof must be that process.
    - id: prove
      shell: bash
      env:
        CHECKREIN_ROOT: ${{ github.action_path }}/..
        CHECKREIN_NODE: ${{ steps.install.outputs.node }}
        CHECKREIN_INPUTS: ${{ toJSON(inputs) }}
        CHECKREIN_HOST_PATHS: "[${{ toJSON(runner.temp) }}, ${{ toJSON(github.workspace) }}]"
        CHECKREIN_EVENTS: ${{ steps.install.outputs.events }}
      run: exec "${CHECKREIN_NODE:-node}" "$CHECKREIN_ROOT/action/run.js" prove >"$CHECKREIN_EVENTS"
