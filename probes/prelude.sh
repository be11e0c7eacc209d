# Sourced before a command of the proof, so that Node and Python load the probes.
export NODE_OPTIONS="--require \"$checkrein_probes/js/preload.cjs\"${NODE_OPTIONS:+ $NODE_OPTIONS}"
# With "/." at its end, the entry stands for a PYTHONPATH that was empty: see sitecustomize.py.
if [ -n "${PYTHONPATH-}" ]; then
  export PYTHONPATH="$checkrein_probes/python:$PYTHONPATH"
else
  export PYTHONPATH="$checkrein_probes/python/."
fi
for checkrein_shim in "$checkrein_probes"/bin/*; do
  if command -v "${checkrein_shim##*/}" >/dev/null; then PATH=$checkrein_shim:$PATH; fi
done
