name: Release
on: workflow_dispatch
permissions: {}
jobs:
  release:
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      # With the tags, so that a version is never released twice.
      - uses: actions/checkout@v6
        with: { fetch-depth: 0, persist-credentials: false }
      - uses: actions/setup-node@v6
        with: { node-version: 24 }
      # The action runs on the runner's own Node, so that one should write the code cache.
      - run: |
          runner=$(readlink "/proc/$PPID/exe")
          mkdir "$RUNNER_TEMP/bin"
          ln -s "${runner%/*/*}/externals/node24/bin/node" "$RUNNER_TEMP/bin"
          export PATH="$RUNNER_TEMP/bin:$PATH"
          git config user.name 'github-actions[bot]'
          git config user.email 'github-actions[bot]@users.noreply.github.com'
          npm run release
      - env:
          GH_TOKEN: ${{ github.token }}
        run: |
          tag="v$(node -p 'require("./package.json").version')"
          gh auth setup-git
          git push origin "$tag"
          gh release create "$tag" --verify-tag --generate-notes release/*
