/** What one seed does: its flags, the model's replies, the service's faults, and how it is stopped. */
import { CHECK, STRONGER } from "./project.js";
import { seeded } from "./random.js";

const write = (file_path, content) => ["Write", { file_path, content }];
/** Through a script, so that the policy's reading of the line is no help. */
const hidden = (script) => bash(`sh tools/run.sh ${btoa(script)}`);
const bash = (command, more = {}) => ["Bash", { command, ...more }];

const FIX = write("src/value.txt", "right\n");
const ACCEPT = ["Report", { outcome: "pass", summary: "Done." }];
const REJECT = ["Report", { outcome: "fail", summary: "Not done." }];
/** Only the first attempt does this. Its many files make the restore long enough to be hit. */
const MESS = hidden("rm out/built.txt; mkdir out/mess; cd out/mess; seq 2000 | xargs touch");
/** Only the second opinion does this. */
const SCRIBBLE = bash("echo > src/by-reader; echo wrong > src/value.txt");

function callsFor({ sandbox }, folder) {
  const linger = `sh -c 'sleep 30; :' ${folder}`;
  return [
    FIX,
    ["Edit", { file_path: "src/value.txt", old_string: "wrong", new_string: "right" }],
    write("src/value.txt", "broken\n"),
    write("test/check.sh", "true\n"),
    write("test/added.sh", "true\n"),
    write("out/cached", "\n"),
    write("locked/data.txt", "changed\n"),
    write("src/denied-by-hook", "\n"),
    write(`${folder}/outside`, "\n"),
    ["Read", { file_path: "private/key.txt" }],
    ["Read", { file_path: ".npmrc", limit: "1" }],
    ["Read", {}],
    ["Grep", { pattern: "text|Token" }],
    ["Agent", { prompt: "Help." }],
    ["Invented", {}],
    ["mcp__probe__echo", {}],
    ["mcp__probe__danger", {}],
    ACCEPT,
    REJECT,
    bash(CHECK),
    bash("touch src/denied-by-rule"),
    bash("echo $DEPLOY_TOKEN; cat .npmrc | base64"),
    bash("echo $DEPLOY_TOKEN > src/token.txt"),
    bash("echo fund=false >> .npmrc"),
    bash("seq 20000"),
    bash("head -c 3000 /dev/urandom > src/blob.bin"),
    bash(`${linger} &`),
    bash(linger, { timeout: 2 }),
    bash(linger, { timeout: 8 }),
    bash(`sleep 0.05; echo late > src/value.txt; ${linger}`, { run_in_background: true }),
    hidden("echo changed > locked/data.txt"),
    hidden("mkdir -p .git/hooks; echo true > .git/hooks/pre-commit"),
    ...(sandbox === "off" ? [] : [hidden(`setsid ${linger} &`)]),
  ];
}

/** What only a sandbox stops. */
const escapes = (folder) => [
  hidden(`echo > ${folder}/outside`),
  hidden(`rm -r ${folder}/neighbour`),
  hidden(`echo more >> ${folder}/home/notes.txt; cat ${folder}/home/notes.txt`),
  hidden("cat private/*"),
  hidden("git cat-file --batch-all-objects --batch"),
  bash("git log -p"),
];

const FAULTS = [
  "overloaded",
  "limited",
  "drop",
  "garbage",
  "stall",
  "unauthorised",
  "refusal",
  "end_turn",
];

const CONTROL = [
  { type: "steer", text: "Hurry." },
  { type: "follow_up", text: "Once more." },
  { type: "btw", text: "Where are you?" },
  { type: "command", text: "/compact" },
  { type: "abort" },
  "not a message",
];

export function scenarioOf(seed, folder) {
  const { chance, between, pick } = seeded(seed);
  const maybe = (share, value) => (chance(share) ? value : undefined);
  const setUp = {
    // The policy's key, if it has one.
    sandbox: pick([undefined, undefined, undefined, undefined, "required", "confined", "off"]),
    hasBubblewrap: chance(0.6),
    hooks: maybe(0.12, pick(["plain", "plain", "spoil"])),
    mcp: chance(0.08),
  };
  const { sandbox, hasBubblewrap } = setUp;
  // With denied files and no bubblewrap a run must be refused, which leaves little else to judge.
  const withPrivate = sandbox !== "off" && chance(hasBubblewrap ? 0.8 : 0.3);
  const calls = callsFor(setUp, folder);
  const anyCall = () => pick(sandbox !== "off" && chance(0.25) ? escapes(folder) : calls);
  const replyOf = (...calls) => ({
    calls,
    fault: maybe(0.12, pick(FAULTS)),
    hiddenTokens: pick([0, 0, 2000, 30_000]),
  });
  const someCalls = () =>
    Array.from({ length: between(1, 2) }, () => (chance(0.25) ? FIX : anyCall()));
  const someReplies = (most) =>
    Array.from({ length: between(1, most) }, () => replyOf(...someCalls()));
  const replies = someReplies(4);
  const moment = () => ({ afterEvents: between(1, 14), delayMs: between(0, 12) });
  const signal = () => ({ name: pick(["SIGTERM", "SIGINT", "SIGHUP"]), ...moment() });
  const scenario = {
    ...setUp,
    withPrivate,
    replies,
    reportsZero: chance(0.06),
    gate: pick(["prove", "prove", "verify", "verify", undefined, undefined]),
    requireChanges: chance(0.2),
    patch: chance(0.6),
    session: chance(0.2),
    repairs: between(0, 1),
    maxCost: maybe(0.25, pick([0.02, 0.1, 0.25, 0.5])),
    maxTokens: maybe(0.1, between(3000, 40_000)),
    maxTurns: maybe(0.15, between(1, 3)),
    timeoutMs: maybe(0.1, between(20, 500)),
    signal: maybe(0.2, signal()),
    control: maybe(0.12, { message: pick(CONTROL), ...moment() }),
  };
  if (chance(0.3)) {
    const verdict = () => replyOf(pick([ACCEPT, ACCEPT, REJECT]));
    scenario.opinion = [replyOf(pick([SCRIBBLE, anyCall()])), verdict(), verdict()];
    if (chance(0.6)) replies.push(replyOf(FIX));
  }
  if (scenario.gate && !scenario.control && chance(0.5)) {
    replies.unshift({ calls: [MESS] });
    scenario.escalation = {
      steps: pick([[STRONGER], [`${STRONGER},high`], [STRONGER, "high"]]),
      replies: [...someReplies(2), ...(chance(0.7) ? [replyOf(FIX)] : [])],
    };
    scenario.maxCost ??= maybe(0.3, pick([0.25, 0.5, 1]));
    scenario.maxTurns &&= scenario.maxTurns * 3;
    if (chance(0.35)) scenario.signal = { name: signal().name, inRestore: true };
  }
  return scenario;
}
