/** Our temporary folders are named after their process, so that a later run can tell a dead one's. */
import { createHash } from "node:crypto";
import { readlinkSync } from "node:fs";
import { hostname } from "node:os";
import { orUndefined } from "../util/or-undefined.js";

/** A process id means something only on one host, and in one container. */
function scope(): string {
  const place = `${hostname()} ${orUndefined(() => readlinkSync("/proc/self/ns/pid"))}`;
  return `checkrein-${createHash("sha256").update(place).digest("hex").slice(0, 8)}-`;
}

export const tempPrefix = (): string => `${scope()}${process.pid}-`;

export function isAbandoned(name: string): boolean {
  const [, start, pid] = /^(\w+-\w+-)(\d+)-/.exec(name) ?? [];
  if (!pid || start !== scope()) return false;
  try {
    return !process.kill(Number(pid), 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "ESRCH";
  }
}
