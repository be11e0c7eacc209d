// Preloaded into checkrein, so that minutes can pass at once. The benchmark sends the milliseconds
// to skip, and is told how many long timers came due.
const LONG_MS = 20_000;
const real = { setTimeout, clearTimeout, nanoseconds: process.hrtime.bigint };
const timers = new Map();
let skippedMs = 0;

process.hrtime.bigint = () => real.nanoseconds() + BigInt(skippedMs * 1e6);
const now = () => Number(process.hrtime.bigint()) / 1e6;

globalThis.setTimeout = (due, ms, ...args) => {
  const timer = real.setTimeout(due, ms, ...args);
  if (ms >= LONG_MS) timers.set(timer, { at: now() + ms, due: () => due(...args) });
  return timer;
};
globalThis.clearTimeout = (timer) => {
  timers.delete(timer);
  real.clearTimeout(timer);
};

process.on("message", (ms) => {
  skippedMs += ms;
  const due = [...timers].filter(([, { at }]) => at <= now());
  for (const [timer, entry] of due) {
    clearTimeout(timer);
    entry.due();
  }
  process.send(due.length);
});
process.channel.unref();
