# Sourced by a shim before it runs tests, which get the environment that they would have without us.
checkrein_home=${0%/*/bin/*}
checkrein_without() {
  printf '%s\n' "$1" | tr : '\n' | grep -vF "$checkrein_home/" | paste -sd : -
}
PATH=$(checkrein_without "$PATH")
PYTHONPATH=$(checkrein_without "$PYTHONPATH")
checkrein_preload="--require \"$checkrein_home/probes/js/preload.cjs\""
case $NODE_OPTIONS in *"$checkrein_preload"*)
  NODE_OPTIONS=${NODE_OPTIONS%%"$checkrein_preload"*}${NODE_OPTIONS#*"$checkrein_preload"}
  NODE_OPTIONS=${NODE_OPTIONS# }
esac
[ -n "$NODE_OPTIONS" ] || unset NODE_OPTIONS
[ -n "$PYTHONPATH" ] || unset PYTHONPATH
unset _
