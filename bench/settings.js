/** What main.js passes in: `{ root, runs, peer, commands }`. */
export const settings = JSON.parse(process.argv[2]);

/** For the measurements that take seconds each. */
export const fewRuns = Math.ceil(settings.runs / 3);

export const MEMORY_LIMIT_MB = 160;
