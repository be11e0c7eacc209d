# The gh commands that only read. They alone get the token and the host.
version: 1
allow:
  - run:
      - gh pr view
      - gh pr diff
      - gh pr list
      - gh pr checks
      - gh pr status
      - gh issue view
      - gh issue list
      - gh run view
      - gh run list
      - gh workflow view
      - gh workflow list
      - gh release view
      - gh release list
      - gh repo view
      - gh label list
      - gh search
    env: [GH_TOKEN, GITHUB_TOKEN, GH_REPO]
    network: [api.github.com]
