# Chromium reads the transcript. Harbor, which needs Python 3.12, runs the adapter.
command -v chromium >/dev/null || apt_install chromium

if ! cmp -s integrations/harbor/pyproject.toml "$tools/harbor/pyproject.toml"; then
  conda_install harbor python=3.12 uv
  "$tools/harbor/bin/uv" pip install --quiet --compile-bytecode --python "$tools/harbor/bin/python" \
    --requirements integrations/harbor/pyproject.toml --extra dev
  cp integrations/harbor/pyproject.toml "$tools/harbor/"
fi
export HARBOR_PYTHON="$tools/harbor/bin/python"
