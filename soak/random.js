import { createHash } from "node:crypto";

/** The same seed gives the same choices on any machine. */
export function seeded(seed) {
  let drawn = 0;
  const next = () =>
    createHash("md5").update(`${seed}:${drawn++}`).digest().readUInt32BE() / 2 ** 32;
  return {
    chance: (share) => next() < share,
    between: (least, most) => least + Math.floor(next() * (most - least + 1)),
    pick: (items) => items[Math.floor(next() * items.length)],
  };
}
