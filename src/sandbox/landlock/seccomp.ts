/** A seccomp filter for what Landlock does not see: other protocols than TCP, and side doors. */

export interface Allowed {
  /** `tcp` leaves the ports to Landlock. */
  internet: "none" | "tcp" | "all";
  unixSockets: boolean;
  truncateByPath: boolean;
}

/** Each system call's number on x64, and on arm64. */
const CALLS = {
  socket: [41, 198],
  connect: [42, 203],
  socketpair: [53, 199],
  sendto: [44, 206],
  sendmsg: [46, 211],
  sendmmsg: [307, 269],
  truncate: [76, 45],
  prlimit: [302, 261],
  ptrace: [101, 117],
  process_vm_writev: [311, 271],
  pidfd_getfd: [438, 438],
  add_key: [248, 217],
  request_key: [249, 218],
  keyctl: [250, 219],
  io_uring_setup: [425, 425],
} as const;

const COLUMN = process.arch === "x64" ? 0 : 1;
const ARCHITECTURE = ([0xc000003e, 0xc00000b7] as const)[COLUMN];
const X32_CALL = 0x40000000;
const [AF_UNIX, AF_INET, AF_INET6, AF_NETLINK] = [1, 2, 10, 16];
const [SOCK_STREAM, SOCK_SEQPACKET, IPPROTO_TCP] = [1, 5, 6];
const MSG_FASTOPEN = 0x20000000;

/** Classic BPF: an operation, how far to jump if true and if false, and a value. */
type Code = (readonly [number, number, number, number])[];

const ALLOW: Code = [[0x06, 0, 0, 0x7fff0000]];
/** With EACCES, as Landlock does. */
const DENY: Code = [[0x06, 0, 0, 0x0005000d]];

const load = (offset: number, bits = 0xffffffff): Code => [
  [0x20, 0, 0, offset],
  [0x54, 0, 0, bits],
];
const argument = (index: number, bits?: number): Code => load(16 + 8 * index, bits);

/** Runs `then`, which ends in a verdict, if the value is one of these. */
const when = (value: Code, values: readonly number[], then: Code): Code => [
  ...value,
  ...values.map((each, at) => {
    const later = values.length - 1 - at;
    return [0x15, later, later === 0 ? then.length : 0, each] as const;
  }),
  ...then,
];
const onlyIf = (value: Code, values: readonly number[], then = ALLOW): Code => [
  ...when(value, values, then),
  ...DENY,
];
const on = (names: readonly (keyof typeof CALLS)[], then: Code): Code =>
  when(
    load(0),
    names.map((name) => CALLS[name][COLUMN]),
    then,
  );

export function seccompFilter({ internet, unixSockets, truncateByPath }: Allowed): Buffer {
  const type = argument(1, 0xf);
  const tcp = onlyIf(type, [SOCK_STREAM], onlyIf(argument(2), [0, IPPROTO_TCP]));
  // A fast open connects without the check that `connect` gets.
  const slowOpen = (flags: number) => onlyIf(argument(flags, MSG_FASTOPEN), [0]);
  // An older Landlock cannot keep `connect` from Docker's socket, and seccomp cannot tell one kind
  // of socket from another there. So a command may listen on one only if it may connect to nothing.
  const onlyListens = !unixSockets && internet === "none";
  const unix = unixSockets ? ALLOW : onlyListens ? onlyIf(type, [SOCK_STREAM]) : DENY;
  const calls: Code = [
    ...on(
      ["socket"],
      [
        ...when(argument(0), [AF_INET, AF_INET6], { none: DENY, tcp, all: ALLOW }[internet]),
        ...when(argument(0), [AF_UNIX], unix),
        ...onlyIf(argument(0), [AF_NETLINK]),
      ],
    ),
    ...on(["connect"], onlyListens ? DENY : ALLOW),
    // Either end of a pair for datagrams can send to any socket.
    ...on(["socketpair"], unixSockets ? ALLOW : onlyIf(type, [SOCK_STREAM, SOCK_SEQPACKET])),
    ...on(["sendto", "sendmmsg"], slowOpen(3)),
    ...on(["sendmsg"], slowOpen(2)),
    ...on(["truncate"], truncateByPath ? ALLOW : DENY),
    // A limit on another process can end it as well as a signal.
    ...on(["prlimit"], onlyIf(argument(0), [0])),
    // Commands share their shell's restrictions, so Landlock would let them take it over.
    ...on(["ptrace", "process_vm_writev", "pidfd_getfd"], DENY),
    // The user's keys are no files, and what io_uring does passes no filter.
    ...on(["add_key", "request_key", "keyctl", "io_uring_setup"], DENY),
    ...ALLOW,
  ];
  const code = onlyIf(load(4), [ARCHITECTURE], onlyIf(load(0, X32_CALL), [0], calls));
  const bytes = Buffer.alloc(8 * code.length);
  for (const [index, [operation, ifTrue, ifFalse, value]] of code.entries()) {
    bytes.writeUInt16LE(operation, 8 * index);
    bytes.set([ifTrue, ifFalse], 8 * index + 2);
    bytes.writeUInt32LE(value, 8 * index + 4);
  }
  return bytes;
}
