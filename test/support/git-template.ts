/** Many tests start from the same files, so git's work on them is kept and copied. */
import { createHash } from "node:crypto";
import { lstatSync, readdirSync, readFileSync } from "node:fs";

/** In an index entry, the name's length and the name start here. */
const FLAGS_AT = 60;
const NAME_AT = 62;

/** The files of the project's git folder, by name. */
export function readTemplate(project) {
  const names = readdirSync(project.path(".git"), { recursive: true }).map((it) => `.git/${it}`);
  return names
    .filter((name) => lstatSync(project.path(name)).isFile())
    .map((name) => [name, readFileSync(project.path(name))]);
}

export function writeTemplate(project, template) {
  for (const [name, content] of template)
    project.write(name, name === ".git/index" ? refreshed(project, content) : content);
}

/** With the times and inodes of this project's files, as if git had just added them. */
function refreshed(project, original) {
  const index = Buffer.from(original);
  for (let left = index.readUInt32BE(8), at = 12; left > 0; left--) {
    const length = index.readUInt16BE(at + FLAGS_AT);
    const name = index.toString("utf8", at + NAME_AT, at + NAME_AT + length);
    const { ctimeNs, mtimeNs, dev, ino } = lstatSync(project.path(name), { bigint: true });
    const times = [ctimeNs, mtimeNs].flatMap((ns) => [ns / 10n ** 9n, ns % 10n ** 9n]);
    for (const [field, value] of [...times, dev, ino].entries())
      index.writeUInt32BE(Number(BigInt.asUintN(32, value)), at + 4 * field);
    at += (NAME_AT + length + 8) & ~7;
  }
  const body = index.subarray(0, -20);
  return Buffer.concat([body, createHash("sha1").update(body).digest()]);
}
