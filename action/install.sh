#!/usr/bin/env bash
# Builds the command in this checkout, puts it on PATH, and readies the sandbox.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

main() {
  check_node
  node "$root/bin/agent.js" --version >/dev/null 2>&1 || build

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
  node -e 'const [a, b] = process.versions.node.split("."); process.exit(a * 1000 + +b < 20020 ? 1 : 0)' && return
  echo "::error::checkrein needs Node 20.20 or later on PATH. Add actions/setup-node before this step."
  exit 2
}

build() (
  cd "$root"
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
