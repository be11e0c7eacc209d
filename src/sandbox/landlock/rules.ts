/** Puts what a command may do into the kernel's terms, as far as its version of Landlock goes. */
import { join } from "node:path";
import { entriesOf } from "../../util/disk.js";
import { isInside } from "../../util/paths.js";
import { seccompFilter } from "./seccomp.js";

/** The version of Landlock that brought each of these. */
export const SINCE = { refer: 2, truncate: 3, ports: 4, scopes: 6, unixSockets: 9 };

export const NO_UNIX_SOCKET =
  "With this kernel's Landlock no command can connect to a Unix socket, and one with a network grant cannot listen on one. No rule changes that; bubblewrap does.";

const [EXECUTE, WRITE_FILE, READ_FILE, READ_DIR] = [1, 2, 4, 8];
const FIRST_RIGHTS = 2 ** 13 - 1;
const [REFER, TRUNCATE, RESOLVE_UNIX] = [2 ** 13, 2 ** 14, 2 ** 16];
const READ = EXECUTE | READ_FILE | READ_DIR;
const [BIND, CONNECT] = [1, 2];
const ABSTRACT_SOCKETS_AND_SIGNALS = 3;
const DAC_OVERRIDE_AND_FOWNER = 2 ** 1 + 2 ** 3;

export interface Access {
  readable: string[];
  writable: string[];
  /** Not to be read, though they lie in a readable folder. */
  secret: string[];
  ports: number[] | "all";
  /** Root may write what another user owns, as it must in a job container's checkout. */
  overridesOwner: boolean;
}

/** What the helper takes. */
export function rulesFor(abi: number, access: Access) {
  const { readable, writable, secret, ports } = access;
  const since = (feature: keyof typeof SINCE, bits: number) => (abi >= SINCE[feature] ? bits : 0);
  const onFiles = since("truncate", TRUNCATE) | since("unixSockets", RESOLVE_UNIX);
  const rights = FIRST_RIGHTS | since("refer", REFER) | onFiles;
  const tcp = ports === "all" ? 0 : since("ports", BIND | CONNECT);
  const filter = seccompFilter({
    internet: ports === "all" ? "all" : ports.length > 0 ? "tcp" : "none",
    unixSockets: abi >= SINCE.unixSockets,
    truncateByPath: abi >= SINCE.truncate,
  });
  return {
    handled: [rights, tcp, since("scopes", ABSTRACT_SOCKETS_AND_SIGNALS)],
    fileAccess: EXECUTE | WRITE_FILE | READ_FILE | onFiles,
    paths: [
      ...readable.flatMap((path) => readableBut(path, secret)),
      ...writable.map((path) => [path, rights]),
    ],
    ports: ports === "all" || !tcp ? [] : ports.map((port) => [port, tcp]),
    capabilities: access.overridesOwner ? DAC_OVERRIDE_AND_FOWNER : 0,
    filter: filter.toString("base64"),
  };
}

/** Rules only grant. To leave a file out, all that lies beside it gets a rule of its own. */
function readableBut(path: string, secret: readonly string[]): [string, number][] {
  if (secret.some((file) => isInside(file, path))) return [];
  if (!secret.some((file) => isInside(path, file))) return [[path, READ]];
  const inside = entriesOf(path).filter((entry) => !entry.isSymbolicLink());
  return [[path, READ_DIR], ...inside.flatMap(({ name }) => readableBut(join(path, name), secret))];
}
