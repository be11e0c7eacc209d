# The LiteLLM proxy, for test/e2e/model/litellm.slow.test.ts, which starts it on loopback.
if [ ! -x "$tools/litellm/bin/litellm" ]; then
  python3 -m venv "$tools/litellm"
  "$tools/litellm/bin/pip" install --quiet --no-compile 'litellm[proxy]==1.108.22'
fi
export LITELLM="$tools/litellm/bin/litellm"
