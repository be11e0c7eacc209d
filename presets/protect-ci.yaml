# Denies writing what steers CI or a later agent. It allows nothing.
version: 1
deny:
  - write:
      - .github/{workflows,actions}
      - .github/dependabot.{yml,yaml}
      - "./{.gitlab,.circleci,.buildkite,.woodpecker,.forgejo,.gitea,.teamcity,.semaphore}"
      - "./{.gitlab-ci,.travis,.drone,.woodpecker,azure-pipelines,bitbucket-pipelines}.{yml,yaml}"
      - "./{appveyor,.appveyor,.cirrus,cloudbuild,buildspec}.{yml,yaml}"
      - Jenkinsfile
      - "./{,.github/,docs/}CODEOWNERS"
      - "{.husky,.githooks,.lefthook}"
      - "./{.pre-commit-config,lefthook,.lefthook}.{yml,yaml}"
    reason: It steers CI. Describe the change in your answer instead.
  - write:
      - "{AGENTS,AGENTS.override,CLAUDE,CLAUDE.local,GEMINI}.md"
      - "{.claude,.agents}"
      - "./{.mcp.json,.cursor,.cursorrules,.codex,.gemini}"
      - .github/{copilot-instructions.md,instructions}
    reason: It steers later agents. Describe the change in your answer instead.
