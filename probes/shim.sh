#!/bin/sh
# Runs as probes/bin/NAME/NAME: puts the probe back in its variable, and starts the real NAME.
checkrein_probes=${0%/bin/*} shimmed=$PATH

# A version manager looks the name up again, and must not come back here.
PATH=:$PATH:
while case $PATH in *":${0%/*}:"*) ;; *) false ;; esac do
  PATH=${PATH%%":${0%/*}:"*}:${PATH#*":${0%/*}:"}
done
PATH=${PATH#:}
PATH=${PATH%:}

case ${0##*/} in
bun)
  real=$(command -v bun)
  [ "$1" != test ] || . "$checkrein_probes/bun.sh"
  # A script of `bun run` may start `bun test`.
  PATH=$shimmed exec "$real" "$@" ;;
node)
  # Under its permission model, Node may not read the probe.
  case "$* $NODE_OPTIONS" in *--permission* | *--experimental-permission*)
    . "$checkrein_probes/leave.sh"
    exec node "$@"
  esac
  case $NODE_OPTIONS in *"$checkrein_probes"*) ;; *)
    export NODE_OPTIONS="--require \"$checkrein_probes/js/preload.cjs\"${NODE_OPTIONS:+ $NODE_OPTIONS}"
  esac ;;
*)
  case $PYTHONPATH in "$checkrein_probes"*) ;; *)
    export PYTHONPATH="$checkrein_probes/python${PYTHONPATH:+:$PYTHONPATH}"
  esac ;;
esac
unset _
exec "${0##*/}" "$@"
