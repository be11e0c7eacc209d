/** How each program of the `inspect` preset takes its arguments. Option lists are split at spaces. */
import { isPlainAwk, isPlainJq, isPlainSed } from "./scripts.js";

export interface Program {
  /** What it does with its operands: shows a file's content, only names, or opens nothing. */
  operands: "content" | "names" | "text";
  /** Options that write or run something, or that read files that cannot be told. */
  unsafe?: string;
  /** Options that take a value. Every short one must be here, or in `files`. */
  valued?: string;
  /** Options whose value is a file to read. */
  files?: string;
  /** Options with two values. The second is a file where the name ends in `file`. */
  pairs?: string;
  /** Options without a value that would pass for the abbreviation of a listed one. */
  flags?: string;
  /** The first operand is a pattern or a script, unless one of these options is given. */
  scriptOptions?: string;
  isPlainScript?(script: string): boolean;
  /** The options that make it read all that is in a folder; `true` if it always does. */
  recursive?: string | true;
  /** Further operands are written to. */
  maxOperands?: number;
}

const OPEN_NOTHING =
  ": [ basename break cd continue dirname echo exit false free id nproc printf pwd read seq set sleep test tr true type uname which whoami";
const CONTENT: Program = { operands: "content" };
const CHECKSUM: Program = { operands: "content", unsafe: "-c --check" };

const GREP: Program = {
  operands: "content",
  valued:
    "-e -m -A -B -C -d -D -X --regexp --max-count --after-context --before-context --context --directories --devices --include --exclude --exclude-dir --label --binary-files --group-separator",
  files: "-f --file --exclude-from",
  flags: "--binary",
  scriptOptions: "-e -f --regexp --file",
  recursive: "-r -R -d --recursive --dereference-recursive --directories",
};

export const PROGRAMS: Readonly<Record<string, Program>> = {
  ...Object.fromEntries(OPEN_NOTHING.split(" ").map((name) => [name, { operands: "text" }])),
  awk: {
    operands: "content",
    unsafe:
      "-f -e -E -i -l -W -d -D -o -p -g --file --source --exec --include --load --dump-variables --debug --pretty-print --profile",
    valued: "-F -v --field-separator --assign",
    scriptOptions: "",
    isPlainScript: isPlainAwk,
  },
  cat: CONTENT,
  cmp: { operands: "content", valued: "-i -n" },
  comm: CONTENT,
  cut: { operands: "content", valued: "-b -c -d -f --bytes --characters --delimiter --fields" },
  // An operand that is no format sets the clock. The optional value of -I could hide a -s.
  date: {
    operands: "content",
    unsafe: "-s -I --set",
    valued: "-d --date --rfc-3339",
    files: "-f -r --file --reference",
    scriptOptions: "",
    isPlainScript: (format) => format.startsWith("+"),
  },
  df: { operands: "names", valued: "-B -t -x" },
  diff: {
    operands: "content",
    unsafe: "-l --paginate",
    valued: "-C -U -W -F -x -S -I -D -L --exclude --label",
    files: "-X --exclude-from --from-file --to-file",
    recursive: true,
  },
  du: {
    operands: "names",
    unsafe: "--files0-from",
    valued: "-B -d -t",
    files: "-X --exclude-from",
  },
  egrep: GREP,
  fgrep: GREP,
  file: {
    operands: "content",
    unsafe: "-C -f -m -z -Z --compile --files-from --magic-file --uncompress --uncompress-noreport",
    valued: "-e -F -P",
  },
  grep: GREP,
  head: { operands: "content", valued: "-n -c --lines --bytes" },
  hexdump: {
    operands: "content",
    valued: "-e -n -s",
    files: "-f --format-file",
    flags: "--format",
  },
  jq: {
    operands: "content",
    unsafe: "-f -L --from-file --library-path --run-tests",
    valued: "--indent",
    pairs: "--arg --argjson --argfile --rawfile --slurpfile",
    scriptOptions: "",
    isPlainScript: isPlainJq,
  },
  ls: { operands: "names", valued: "-I -T -w --ignore --hide" },
  md5sum: CHECKSUM,
  nl: { operands: "content", valued: "-b -d -f -h -i -l -n -s -v -w" },
  od: { operands: "content", valued: "-A -j -N -S -t" },
  paste: { operands: "content", valued: "-d" },
  readlink: { operands: "names" },
  realpath: { operands: "names" },
  rg: {
    operands: "content",
    unsafe: "--pre --hostname-bin -z --search-zip",
    valued:
      "-e -E -m -j -g -d -t -T -A -B -C -M -r --regexp --glob --iglob --type --type-not --type-add --max-count --max-depth --context --after-context --before-context --max-columns --replace --color --sort",
    files: "-f --file --ignore-file",
    flags: "--files --ignore",
    scriptOptions: "-e -f --regexp --file --files --type-list",
    recursive: true,
  },
  sed: {
    operands: "content",
    unsafe: "-i -I -f --in-place --file --line-length",
    valued: "-e -l --expression",
    scriptOptions: "-e --expression",
    isPlainScript: isPlainSed,
  },
  sha256sum: CHECKSUM,
  sort: {
    operands: "content",
    unsafe: "-o -T -y --output --temporary-directory --compress-program --files0-from",
    valued: "-k -t -S --key --field-separator",
    files: "--random-source",
  },
  stat: { operands: "names", valued: "-c --format --printf" },
  tac: { operands: "content", valued: "-s" },
  tail: { operands: "content", valued: "-n -c -s --lines --bytes" },
  // This program's options take their values from later words, wherever they stand in a cluster.
  tree: { operands: "names", unsafe: "-o -R -H --fromfile --fromtabfile --infofile --gitfile" },
  uniq: { operands: "content", valued: "-f -s -w", maxOperands: 1 },
  wc: { operands: "content", unsafe: "--files0-from" },
};
