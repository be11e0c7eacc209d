(
  cd integrations/harbor
  "$HARBOR_PYTHON" -m ruff format --no-cache --check
  "$HARBOR_PYTHON" -m ruff check --no-cache
  "$HARBOR_PYTHON" -m mypy --cache-dir "$tools/harbor/mypy-cache"
)
