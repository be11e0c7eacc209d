name: checkrein context
description: Turn the workflow's event into a task and its files, and say whether a run should start.

# Each input but the token is the flag of agent context that has the same name.
inputs:
  out:
    description: The folder for the request's files, such as task.txt and context.md.
    default: ${{ runner.temp }}/request
  trigger:
    description: The phrase, label or @assignee that asks for a run. Without one, every event does.
  allow-actor:
    description: Bots or readers who may start a run, one a line. * is any person.
  allow-forks:
    description: If true, a run may start on a fork's code.
  daily-runs:
    description: Start no run past so many in 24 hours, in this workflow.
  progress:
    description: If true, post a comment which says that work has begun.
  key:
    description: Names that comment, and the earlier reviews. By default each request or failed workflow has its own.
    default: ${{ github.workflow }} ${{ github.event.comment.id || github.event.review.id || github.event.workflow_run.workflow_id }}
  token:
    description: The token for GitHub.
    default: ${{ github.token }}

outputs:
  run:
    description: true if a run should start, else false.
    value: ${{ steps.context.outputs.run }}
  reason:
    description: Why, or why not.
    value: ${{ steps.context.outputs.reason }}
  number:
    description: The issue or pull request.
    value: ${{ steps.context.outputs.number }}
  head_sha:
    description: The commit to work on. Empty if no run should start.
    value: ${{ steps.context.outputs.head_sha }}
  head_ref:
    description: The branch of the pull request or the failed workflow run. Empty for an issue that has no pull request of ours.
    value: ${{ steps.context.outputs.head_ref }}
  base_sha:
    description: The pull request's base, or else the default branch's commit.
    value: ${{ steps.context.outputs.base_sha }}
  fix_branch:
    description: For a failed workflow run with no pull request, the name for its fix's branch.
    value: ${{ steps.context.outputs.fix_branch }}
  fork:
    description: true if the pull request is from a fork, else empty.
    value: ${{ steps.context.outputs.fork }}

runs:
  using: composite
  steps:
    - id: install
      shell: bash
      env:
        CHECKREIN_ROOT: ${{ github.action_path }}/..
        CHECKREIN_COMMAND: context
      run: exec bash "$CHECKREIN_ROOT/action/install.sh"

    - id: context
      shell: bash
      env:
        CHECKREIN_ROOT: ${{ github.action_path }}/..
        CHECKREIN_NODE: ${{ steps.install.outputs.node }}
        CHECKREIN_INPUTS: ${{ toJSON(inputs) }}
        CHECKREIN_HOST_PATHS: "[${{ toJSON(runner.temp) }}, ${{ toJSON(github.workspace) }}]"
        GITHUB_TOKEN: ${{ inputs.token }}
      run: exec "$CHECKREIN_NODE" "$CHECKREIN_ROOT/action/run.js" context
