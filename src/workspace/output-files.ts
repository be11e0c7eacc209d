import * as fs from "node:fs";
import { orUndefined } from "../util/or-undefined.js";

/** Tests whether a file takes our stdout or stderr: by `> file`, or by `| tee file` on Linux. */
export function outputFiles(): (path: string) => boolean {
  const streams = [1, 2].flatMap((fd) => orUndefined(() => fs.fstatSync(fd)) ?? []);
  const pipes = streams.filter((stream) => stream.isFIFO()).map(({ ino }) => `pipe:[${ino}]`);
  const files = [...streams, ...writtenByReaders(new Set(pipes))].filter((file) => file.isFile());
  return (path) => {
    const stats = files.length > 0 ? orUndefined(() => fs.lstatSync(path)) : undefined;
    return files.some(({ dev, ino }) => stats?.dev === dev && stats.ino === ino);
  };
}

/** What the later programs of our pipeline have open for writing. Any may end while we look. */
function writtenByReaders(pipes: Set<string>): fs.Stats[] {
  if (pipes.size === 0) return [];
  const readers = (orUndefined(() => fs.readdirSync("/proc")) ?? [])
    .filter((name) => /^\d+$/.test(name))
    .map((pid) => ({ fds: `/proc/${pid}/fd`, input: linkOf(`/proc/${pid}/fd/0`) }));
  const written: fs.Stats[] = [];
  for (const pipe of pipes) {
    for (const { fds } of readers.filter(({ input }) => input === pipe)) {
      const output = linkOf(`${fds}/1`);
      if (output?.startsWith("pipe:")) pipes.add(output);
      for (const fd of orUndefined(() => fs.readdirSync(fds)) ?? []) {
        orUndefined(() => {
          // The link's own mode tells how the file was opened.
          if (fs.lstatSync(`${fds}/${fd}`).mode & 0o200) written.push(fs.statSync(`${fds}/${fd}`));
        });
      }
    }
  }
  return written;
}

function linkOf(path: string): string | undefined {
  return orUndefined(() => fs.readlinkSync(path));
}
