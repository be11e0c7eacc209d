name: checkrein publish
description: Carry a run's result to GitHub, as a comment, a review, labels, an issue, a pull request or a commit.

# From `as` on, each input is the flag of agent publish that has the same name.
inputs:
  from:
    description: The folder that the run's input out named. It stands for events and patch.
  events:
    description: The run's event log.
  token:
    description: The token for GitHub. With an App's token, a new pull request starts CI.
    default: ${{ github.token }}
  as:
    description: Some of comment, review, labels, pull-request, push, issue and rerun, with spaces between them.
    required: true
  number:
    description: The issue or pull request. By default, the event's.
    default: ${{ github.event.issue.number || github.event.pull_request.number }}
  head:
    description: The pull request's commit that the run saw. By default, the event's.
    default: ${{ github.event.pull_request.head.sha }}
  patch:
    description: The run's patch.
  base:
    description: The branch that a new pull request is for. By default, the workflow's.
  branch:
    description: The new branch's name, or its prefix if it ends in a slash. By default, checkrein/.
  title:
    description: Of the commit and the pull request. By default, the start of the answer.
  sign:
    description: If true, GitHub makes the commit, and signs it.
  signoff:
    description: If true, the commit gets a Signed-off-by line.
  ready:
    description: If true, a new pull request is ready for review, and not a draft.
  label:
    description: The labels that the run may set, one a line.
  allow-host:
    description: Hosts, beside GitHub's, to which links stay live, one a line.
  key:
    description: Runs with one key share a comment, and repeat no finding. By default each request or failed workflow has its own.
    default: ${{ github.workflow }} ${{ github.event.comment.id || github.event.review.id || github.event.workflow_run.workflow_id }}
  dry-run:
    description: If true, print what would be done, and change nothing.

outputs:
  comment_url:
    description: The comment's address.
    value: ${{ steps.publish.outputs.comment_url }}
  review_url:
    description: The review's address.
    value: ${{ steps.publish.outputs.review_url }}
  issue_url:
    description: The issue's address.
    value: ${{ steps.publish.outputs.issue_url }}
  pull_request_url:
    description: The new pull request's address.
    value: ${{ steps.publish.outputs.pull_request_url }}
  branch:
    description: The branch that holds the patch.
    value: ${{ steps.publish.outputs.branch }}
  commit:
    description: The commit that holds the patch.
    value: ${{ steps.publish.outputs.commit }}

runs:
  using: composite
  steps:
    - id: install
      shell: bash
      env:
        CHECKREIN_ROOT: ${{ github.action_path }}/..
        CHECKREIN_COMMAND: publish
      run: exec bash "$CHECKREIN_ROOT/action/install.sh"

    - id: publish
      shell: bash
      env:
        CHECKREIN_ROOT: ${{ github.action_path }}/..
        CHECKREIN_NODE: ${{ steps.install.outputs.node }}
        CHECKREIN_INPUTS: ${{ toJSON(inputs) }}
        CHECKREIN_HOST_PATHS: "[${{ toJSON(runner.temp) }}, ${{ toJSON(github.workspace) }}]"
        GITHUB_TOKEN: ${{ inputs.token }}
      run: exec "$CHECKREIN_NODE" "$CHECKREIN_ROOT/action/run.js" publish
