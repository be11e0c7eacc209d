/**
 * Scripts for a sandbox's first process. Only it and the bridge keep our stderr, to report on: a
 * command's own goes with its stdout.
 */
import { shellWord } from "../util/text.js";

/** The first process prints this once it passes signals on. It then waits for its input. */
export const READY = "checkrein: ready";

export const LEFTOVERS = "checkrein: leftovers";

/** Followed by the exit code. */
export const DONE = "checkrein: done";

const BEGIN = `trap 'stopped=1' TERM; echo '${READY}' >&2`;

const OTHERS_LIVE = "kill -s 0 -- -1 2>/dev/null";

/** When process 1 exits, the kernel kills the rest. After TERM it waits for them to clean up. */
const inPidNamespace = (work: string) => `${BEGIN}
${work}
while [ "\${stopped-}" ] && ${OTHERS_LIVE}; do sleep 0.02; done
${OTHERS_LIVE} && echo '${LEFTOVERS}' >&2
exit $status`;

/** A command as the line that `once` reads. Unlike an argument, it may come after the start. */
export function commandLine(command: string): string {
  return `${shellWord(command).replaceAll("\n", `'"$CHECKREIN_LF"'`)}\n`;
}

const once = (work: string) => `CHECKREIN_LF='\n'
IFS= read -r status && [ -z "\${stopped-}" ] || exit
eval "set -- \\"\\$@\\" $status bash"
${work} </dev/null; status=$?`;

/** For bash: runs each NUL-ended command on its input, until one is stopped or `unfit` holds. */
const many = (unfit: string) => `while LC_ALL=C IFS= read -r -d '' command; do
  "$@" "$command" bash </dev/null 2>&1; status=$?
  if [ "\${stopped-}" ] || ${unfit}; then break; fi
  echo "${DONE} $status" >&2
done`;

/** Runs its arguments, with the command after them. */
export const RUN_ONE = inPidNamespace(once('"$@" 2>&1'));

/** Node's options are meant for the command, and the bridge hands them on. */
export const RUN_BRIDGED = inPidNamespace(
  once('COMMAND_NODE_OPTIONS="$NODE_OPTIONS" NODE_OPTIONS= "$@"'),
);

export const RUN_MANY = inPidNamespace(many(OTHERS_LIVE));

/** Landlock's supervisor ends what a command leaves behind. */
export const RUN_SUPERVISED = `${BEGIN}\n${many("false")}\nexit $status`;
