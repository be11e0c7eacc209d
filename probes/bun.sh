# Sourced by shim.sh for `bun test`, with the program in $real. src/proof/runners/bun.ts reads
# what it leaves: NAME.run has the folder and then any marks, and NAME.xml the results.
folder=${checkrein_probes%/*}/bun
own=$(sed -n "s/^ *junit *= *[\"']\(.*\)[\"'].*/\1/p" bunfig.toml 2>/dev/null)
has_filter= has_reporter= previous=
shift
# With --bail, a known failure would hide the later tests.
for word; do
  shift
  case $word in --bail | --bail=*) ;; *) set -- "$@" "$word" ;; esac
done
for word; do
  case $previous in --reporter-outfile) own=$word ;; esac
  case $word in
  -h | --help) exec "$real" test "$@" ;;
  --reporter-outfile=*) own=${word#*=} ;;
  --reporter | --reporter=*) has_reporter=1 ;;
  -*) ;;
  *) case $previous in --preload | --timeout | --reporter*) ;; *) has_filter=1 ;; esac ;;
  esac
  previous=$word
done
# Bun takes one reporter, and an old Bun none. The tests go uncounted then.
if [ -z "$own" ] && { [ -n "$has_reporter" ] || ! "$real" test --help 2>&1 | grep -q junit; }; then
  exec "$real" test "$@"
fi

. "$checkrein_probes/leave.sh"
log=$folder/$(date +%s)-$$
here=$(pwd -P)
printf '%s\n' "$here" >"$log.run"
if [ -e "$folder/files" ]; then
  count=0
  while IFS= read -r file; do
    case $file in "$here"/*)
      count=$((count + 1))
      # Bun runs what matches any filter, so ours would add to those of the command.
      [ -n "$has_filter" ] || set -- "$@" "${file#"$here"/}"
    esac
  done <"$folder/files"
  [ $count != 0 ] || { echo none >>"$log.run"; exit 0; }
  if [ -e "$folder/pattern" ]; then
    set -- "$@" "--test-name-pattern=$(cat "$folder/pattern")"
  fi
fi

[ -n "$own" ] || set -- --reporter=junit "--reporter-outfile=$log.xml" "$@"
"$real" test "$@"
code=$?
[ -z "$own" ] || [ "$log.run" -nt "$own" ] || cp "$own" "$log.xml" 2>/dev/null
if [ -e "$folder/files" ]; then
  # Bun exits 1 if it finds no wanted test. No failure may keep a later runner from starting.
  [ $code != 1 ] || echo none >>"$log.run"
  exit 0
fi
exit $code
