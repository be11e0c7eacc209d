#!/bin/sh
# Cargo's target runner: frames a test binary's output with whose it is and how it ended.
# Nextest takes an exit with 0 for a pass, so its own word is not enough.
logs=$CHECKREIN_NEXTEST_LOGS
unset "$CHECKREIN_VARIABLE" CHECKREIN_VARIABLE CHECKREIN_NEXTEST_LOGS
case $1 in */rustdoctest*) exec "$@" ;; esac
begin() { printf '\036begin\t%s\t%s\t%s\t%s\n' "$CARGO_PKG_NAME" "$PWD" "$1" "$2"; }

if [ -n "$logs" ]; then
  log=$(mktemp "$logs/run-XXXXXX")
  begin "$1" "$*" >"$log"
  "$@" >"$log.out" 2>"$log.err"
  code=$?
  cat "$log.out"
  cat "$log.err" >&2
  printf '\036end\t%s\n' $code | cat "$log.out" "$log.err" - >>"$log"
  rm "$log.out" "$log.err"
else
  # A harness of the project's own may take no argument. Cargo passes --quiet to libtest alone.
  begin "$1" "$(grep -qs '^ *harness *= *false' Cargo.toml || "$1" --list 2>&1 </dev/null | tr '\n' '\t')"
  case " $* " in *" --quiet "* | *" -q "*) ;; *)
    for arg; do
      shift
      [ "$arg" = --format=pretty ] || set -- "$@" "$arg"
    done
  esac
  "$@"
  code=$?
  printf '\036end\t%s\n' $code
fi
[ $code -le 128 ] || kill -$((code - 128)) $$
exit $code
