# Installs what the tests need, and sets the variables by which they find it. Source it.
tools="${XDG_CACHE_HOME:-$HOME/.cache}/checkrein-ci"

apt_install() {
  [ "$(dpkg-query -Wf '${db:Status-Status}\n' "$@" 2>/dev/null | grep -cx installed)" = $# ] && return
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "$@"
}

# conda_install FOLDER PACKAGE...; a relative folder lies in $tools.
conda_install() {
  local folder=$1
  shift
  [[ $folder = /* ]] || folder=$tools/$folder
  [ -d "$folder/bin" ] || micromamba create -y -q -p "$folder" -c conda-forge "$@"
}

command -v bwrap >/dev/null || apt_install bubblewrap
apt_install jq libxml2-utils iproute2 openssl python3-venv
conda_install actions act actionlint
conda_install node nodejs
# The newest Node stays off PATH: only the package test runs it.
export PATH="$PATH:$tools/actions/bin" NEWEST_NODE="$tools/node/bin/node"

for script in .ci/install/*.sh; do
  [ ! -e "$script" ] || source "$script"
done
