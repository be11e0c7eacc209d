#!/usr/bin/env bash
# Finds a Node for the command, and builds the command unless this checkout holds it, as a release
# does. For a run it also puts `agent` on PATH, and readies the code cache and the sandbox.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# Most of the time of `npm ci` would go to these, and the command is built without them.
unneeded=(
  @biomejs/biome @microsoft/jest-sarif @modelcontextprotocol/server-{everything,filesystem,memory}
  @octokit/{graphql-schema,openapi,webhooks-examples} @types/{mdast,node,picomatch,turndown}
  fast-check graphql markdown-it playwright-core typescript vitest
)
cloud_sdk=
for cloud in bedrock vertex foundry; do
  if [[ $cloud == "${CHECKREIN_PROVIDER-}" ]]; then
    cloud_sdk=@anthropic-ai/$cloud-sdk
  else
    unneeded+=("@anthropic-ai/$cloud-sdk")
  fi
done

main() {
  find_node
  echo "node=$node" >>"$GITHUB_OUTPUT"
  is_built || build
  [[ ${CHECKREIN_COMMAND:-run} == run ]] || return 0

  local home out
  home=$(mktemp -d "$RUNNER_TEMP/checkrein.XXXXXX")
  mkdir -p "$home/bin" "${CHECKREIN_OUT:=$home}"
  out=$(cd "$CHECKREIN_OUT" && pwd)
  # Pinned to this Node, since a later step may put an older one first.
  printf '#!/usr/bin/env bash\nexec %q %q "$@"\n' "$node" "$root/bin/agent.js" >"$home/bin/agent"
  chmod +x "$home/bin/agent"
  echo "$home/bin" >>"$GITHUB_PATH"
  echo "events=$out/events.ndjson" >>"$GITHUB_OUTPUT"

  # A code cache serves only the Node that wrote it, so the release's may not fit.
  "$node" "$root/scripts/code-cache.cjs" >/dev/null &

  # Only a machine that is thrown away after the job is ours to change.
  if [[ ${RUNNER_ENVIRONMENT-} == github-hosted && ${RUNNER_OS-} == Linux && -z ${ACT-} ]]; then
    # If this fails, the policy's `sandbox` setting decides between a warning and exit 2.
    sandbox_works || set_sandbox_up || echo "Could not set bubblewrap up. Run 'agent doctor' to see why."
  fi
  wait
}

# The runner's own Node comes first, so the project may pin any. A container has it under /__e.
find_node() {
  local runner candidate
  runner=$(readlink "/proc/$PPID/exe" 2>/dev/null) || runner=/
  for candidate in {"${runner%/*/*}/externals",/__e}/node{24,20}{,_alpine}/bin/node "$(command -v node)" \
    "${RUNNER_TOOL_CACHE:-/nonexistent}"/node/*/*/bin/node; do
    # No program of ours is ever taken from the checkout.
    [[ $candidate == /* && $candidate != "${GITHUB_WORKSPACE:-/nonexistent}"/* ]] || continue
    [[ $("$candidate" --version 2>/dev/null) =~ ^v([0-9]+)\.([0-9]+) ]] || continue
    local major=${BASH_REMATCH[1]} minor=${BASH_REMATCH[2]}
    ((major == 20 && minor >= 20 || major == 22 && minor >= 3 || major > 22)) || continue
    # Not a version manager's shim, which picks a Node by the folder that it runs in.
    node=$("$candidate" -p process.execPath)
    return
  done
  echo "::error::checkrein needs Node 20.20, or 22.3 and later, and found none. Add actions/setup-node before this step."
  exit 2
}

is_built() {
  [[ -f $root/dist/cli/main.cjs && (-z $cloud_sdk || -d $root/node_modules/$cloud_sdk) ]]
}

# `npm ci` installs what package.json names at the locked versions, and passes over the lock's rest.
build() (
  cd "$root"
  use_own_node
  cp package.json "$RUNNER_TEMP/checkrein-package.json"
  trap 'mv "$RUNNER_TEMP/checkrein-package.json" package.json' EXIT
  npm pkg delete peerDependencies "${unneeded[@]/#/devDependencies.}"
  npm ci --include=dev --ignore-scripts --no-audit --no-fund
  [[ -f dist/cli/main.cjs ]] || npm run build --silent -- --code-only
)

# The project's npm runs on our Node. Ours stands in if there is none, or one too old for the lockfile.
use_own_node() {
  local bin
  bin=$(mktemp -d "$RUNNER_TEMP/checkrein.XXXXXX")
  ln -s "$node" "$bin/node"
  PATH=$bin:$PATH
  if [[ $(npm --version 2>/dev/null || echo 0.) == [0-6].* ]]; then
    ln -s "${node%/*/*}/lib/node_modules/npm/bin/npm-cli.js" "$bin/npm"
    hash -r
  fi
}

sandbox_works() {
  bwrap --unshare-all --ro-bind / / true 2>/dev/null
}

set_sandbox_up() {
  if [[ -n ${CHECKREIN_CONTAINER-} ]] && ! unshare --user true 2>/dev/null; then
    echo "This container forbids namespaces. With 'sandbox: confined' in the policy, Landlock stands in."
    return
  fi
  if ! command -v bwrap >/dev/null; then
    as_root apt-get update -qq
    as_root apt-get install -y -qq bubblewrap || return
  fi
  sandbox_works && return
  # Ubuntu's AppArmor refuses user namespaces. This lifts that for bwrap alone.
  as_root apparmor_parser --replace <<<'abi <abi/4.0>,
profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }'
  sandbox_works
}

# A container's user is root, and has no sudo.
as_root() {
  if command -v sudo >/dev/null; then sudo -n "$@"; else "$@"; fi
}

main
