/** What `git add -A && git commit` writes, without the three processes for each of a thousand tests. */
import { createHash } from "node:crypto";
import { lstatSync, readFileSync } from "node:fs";
import { deflateSync } from "node:zlib";

const sha1 = (bytes) => createHash("sha1").update(bytes).digest();
const inGitOrder = (a, b) => Buffer.compare(Buffer.from(a), Buffer.from(b));

/** Whether git would surely add each file as it is: no rule of its own could apply to any. */
export function arePlain(files) {
  const { ".gitignore": rules = "", ...others } = files;
  const names = Object.keys(others);
  const lines = String(rules).split("\n").filter(Boolean);
  const isHarmless = (rule) => {
    const word = /^[*/]?([\w.-]+)\/?$/.exec(rule)?.[1];
    return word && !Object.keys(files).some((name) => name.includes(word));
  };
  const isSpecial = (name) => /(^|\/)(\.git(ignore|attributes)?|\.\.?|)(\/|$)/i.test(name);
  return lines.every(isHarmless) && !names.some(isSpecial);
}

export function writeFirstCommit(project, names) {
  const blobs = names
    .toSorted(inGitOrder)
    .map((name) => [name, store(project, "blob", readFileSync(project.path(name)))]);
  const stamp = `Test <test@example.com> ${Math.floor(Date.now() / 1000)} +0000`;
  const tree = storeTree(project, blobs).toString("hex");
  const text = `tree ${tree}\nauthor ${stamp}\ncommitter ${stamp}\n\nStart\n`;
  const commit = store(project, "commit", Buffer.from(text)).toString("hex");
  project.write(".git/refs/heads/main", `${commit}\n`);
  project.write(".git/index", indexOf(project, blobs));
}

function store(project, type, content) {
  const object = Buffer.concat([Buffer.from(`${type} ${content.length}\0`), content]);
  const id = sha1(object);
  const name = id.toString("hex").replace(/^../, "$&/");
  project.write(`.git/objects/${name}`, deflateSync(object, { level: 1 }));
  return id;
}

function storeTree(project, blobs) {
  const tops = new Set(blobs.map(([name]) => /^[^/]+\/?/.exec(name)[0]));
  const entries = [...tops].flatMap((top) => {
    if (!top.endsWith("/"))
      return [Buffer.from(`100644 ${top}\0`), blobs.find(([name]) => name === top)[1]];
    const below = blobs
      .filter(([name]) => name.startsWith(top))
      .map(([name, id]) => [name.slice(top.length), id]);
    return [Buffer.from(`40000 ${top.slice(0, -1)}\0`), storeTree(project, below)];
  });
  return store(project, "tree", Buffer.concat(entries));
}

/** Version 2 of the format in gitformat-index(5). */
function indexOf(project, blobs) {
  const entries = blobs.flatMap(([name, id]) => {
    const stats = lstatSync(project.path(name), { bigint: true });
    const times = [stats.ctimeNs, stats.mtimeNs].flatMap((ns) => [ns / 10n ** 9n, ns % 10n ** 9n]);
    const fields = words(
      ...times,
      stats.dev,
      stats.ino,
      0o100644,
      stats.uid,
      stats.gid,
      stats.size,
    );
    const path = Buffer.from(name);
    const padding = Buffer.alloc(8 - ((62 + path.length) % 8));
    return [fields, id, words(path.length).subarray(2), path, padding];
  });
  const body = Buffer.concat([Buffer.from("DIRC"), words(2, blobs.length), ...entries]);
  return Buffer.concat([body, sha1(body)]);
}

/** Each number as 32 bits, the highest first. */
function words(...numbers) {
  const low = numbers.map((number) => Number(BigInt.asUintN(32, BigInt(number))));
  return Buffer.from(Uint32Array.from(low).buffer).swap32();
}
