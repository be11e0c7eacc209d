/**
 * Scripts for the sandbox's first process. When it exits, the kernel kills all the others. Only it
 * and the bridge keep our stderr, to report on: a command's own goes with its stdout.
 */

export const LEFTOVERS = "checkrein: leftovers";

/** Followed by the exit code. */
export const DONE = "checkrein: done";

const OTHERS_LIVE = "kill -s 0 -- -1 2>/dev/null";

/** After TERM it waits, so that the others have their time to clean up. */
const script = (work: string) => `trap 'stopped=1' TERM
${work}
while [ "\${stopped-}" ] && ${OTHERS_LIVE}; do sleep 0.02; done
${OTHERS_LIVE} && echo '${LEFTOVERS}' >&2
exit $status`;

/** Runs its arguments. */
export const RUN_ONE = script('"$@" 2>&1; status=$?');

/** Node's options are meant for the command, and the bridge hands them on. */
export const RUN_BRIDGED = script(
  'COMMAND_NODE_OPTIONS="$NODE_OPTIONS" NODE_OPTIONS= "$@"; status=$?',
);

/** For bash: runs each NUL-ended command on its input, until one is stopped or leaves a process. */
export const RUN_MANY = script(`while LC_ALL=C IFS= read -r -d '' command; do
  "$@" "$command" bash </dev/null 2>&1; status=$?
  if [ "\${stopped-}" ] || ${OTHERS_LIVE}; then break; fi
  echo "${DONE} $status" >&2
done`);
