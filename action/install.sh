#!/usr/bin/env bash
# Builds the command in this checkout, puts it on PATH, and readies the sandbox.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# Most of the time of `npm ci` would go to these, and the command is built without them.
unneeded=(
  @biomejs/biome @microsoft/jest-sarif @modelcontextprotocol/server-everything
  @types/node @types/picomatch fast-check markdown-it typescript vitest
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
  check_node
  is_built || build

  local home
  home=$(mktemp -d "$RUNNER_TEMP/checkrein.XXXXXX")
  mkdir "$home/bin"
  # Pinned to this Node, since a later step may put an older one first.
  printf '#!/usr/bin/env bash\nexec %q %q "$@"\n' "$(command -v node)" "$root/bin/agent.js" >"$home/bin/agent"
  chmod +x "$home/bin/agent"
  echo "$home/bin" >>"$GITHUB_PATH"
  echo "events=$home/events.ndjson" >>"$GITHUB_OUTPUT"

  # Only a machine that is thrown away after the job is ours to change.
  if [[ ${RUNNER_ENVIRONMENT-} == github-hosted && ${RUNNER_OS-} == Linux && -z ${ACT-} ]]; then
    # If this fails, the policy's `sandbox` setting decides between a warning and exit 2.
    sandbox_works || set_sandbox_up || echo "Could not set the sandbox up. Run 'agent doctor' to see why."
  fi
}

check_node() {
  local major minor
  IFS=v. read -r _ major minor _ <<<"$(node --version)"
  ((major == 20 && minor >= 20 || major == 22 && minor >= 3 || major > 22)) && return
  echo "::error::checkrein needs Node 20.20, or 22.3 and later, on PATH. Add actions/setup-node before this step."
  exit 2
}

is_built() {
  [[ -z $cloud_sdk || -d $root/node_modules/$cloud_sdk ]] &&
    node "$root/bin/agent.js" --version >/dev/null 2>&1
}

# `npm ci` installs what package.json names at the locked versions, and passes over the lock's rest.
build() (
  cd "$root"
  cp package.json "$RUNNER_TEMP/checkrein-package.json"
  trap 'mv "$RUNNER_TEMP/checkrein-package.json" package.json' EXIT
  npm pkg delete peerDependencies "${unneeded[@]/#/devDependencies.}"
  npm ci --include=dev --ignore-scripts --no-audit --no-fund
  npm run build --silent -- --command-only
)

sandbox_works() {
  bwrap --unshare-all --ro-bind / / true 2>/dev/null
}

set_sandbox_up() {
  if ! command -v bwrap >/dev/null; then
    sudo -n apt-get update -qq
    sudo -n apt-get install -y -qq bubblewrap || return
  fi
  sandbox_works && return
  # Ubuntu's AppArmor refuses user namespaces. This lifts that for bwrap alone.
  sudo -n apparmor_parser --replace <<<'abi <abi/4.0>,
profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }'
  sandbox_works
}

main
