# gitlab-ci-local runs the GitLab example. It needs the newest Node, and copies a project with rsync.
command -v rsync >/dev/null || apt_install rsync
[ -d "$tools/gitlab/node_modules/gitlab-ci-local" ] ||
  npm install --silent --no-audit --no-fund --prefix "$tools/gitlab" gitlab-ci-local@4
mkdir -p "$tools/gitlab/bin"
printf '#!/bin/sh\nexec "%s" "%s" "$@"\n' "$tools/node/bin/node" \
  "$tools/gitlab/node_modules/.bin/gitlab-ci-local" >"$tools/gitlab/bin/gitlab-ci-local"
chmod +x "$tools/gitlab/bin/gitlab-ci-local"
export PATH="$PATH:$tools/gitlab/bin"
