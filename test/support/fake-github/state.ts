import { appendFileSync, cpSync, existsSync } from "node:fs";
import { IN_MEMORY } from "../memory.js";
import { folder, repository, startGit } from "../project.js";

export const TOKEN = "ghs_fake0123456789";
export const BOT = "github-actions[bot]";

const userOf = (login) => ({ login, type: login.endsWith("[bot]") ? "Bot" : "User" });

/** What `git remote add` and a push of `main` leave, without their seven processes. */
function addOrigin(project, origin) {
  const remote = `[remote "origin"]\n\turl = ${origin.dir}\n\tfetch = +refs/heads/*:refs/remotes/origin/*\n`;
  appendFileSync(project.path(".git/config"), remote);
  cpSync(project.path(".git/objects"), origin.path("objects"), { recursive: true });
  const tip = project.read(".git/refs/heads/main");
  origin.write("refs/heads/main", tip);
  project.write(".git/refs/remotes/origin/main", tip);
}

/** `origin` is the real bare repository, and `project` a checkout of it. Issue 1 exists. */
export function newState(files) {
  const project = repository(files, IN_MEMORY);
  const origin = folder({}, IN_MEMORY);
  startGit(origin, ".");
  appendFileSync(origin.path("config"), "[receive]\n\tautogc = false\n");
  addOrigin(project, origin);
  let ticks = 0;

  const hub = {
    project,
    origin,
    /** Whom the token stands for. */
    viewer: BOT,
    permissions: { maintainer: "write", reader: "read" },
    labels: ["bug", "enhancement", "question"],
    items: [],
    comments: [],
    reviews: [],
    jobs: [],
    /** Workflow runs by id, where they differ from a run of the one workflow on our own code. */
    runs: {},
    /** Each has `run_id` and `files`, and may be `expired`. */
    artifacts: [],
    /** What people attached to their posts, by path. A text is an address to redirect to. */
    uploads: {},
    requests: [],
    /** What was asked of the second host, which holds logs and artifacts. */
    downloads: [],
    /** Each call is a second later than the last. */
    now: () => new Date(Date.UTC(2026, 0, 1, 0, 0, ticks++)).toISOString(),
    /** Nothing packs the origin's refs, so each is a file. */
    tip(branch) {
      const ref = `refs/heads/${branch}`;
      return existsSync(origin.path(ref)) ? origin.read(ref).trim() : "";
    },
    branches: () => origin.git("branch", "--format=%(refname:short)").trim().split("\n"),
    item: (number) => hub.items.find((item) => item.number === Number(number)),
    pulls: () => hub.items.filter((item) => item.branch),

    /** With a `branch`, a pull request. */
    open({ by = "maintainer", ...fields } = {}) {
      const number = hub.items.length + 1;
      const made = {
        number,
        title: "It is broken",
        body: "",
        state: "open",
        labels: [],
        base: "main",
      };
      hub.items.push({ ...made, user: userOf(by), ...stamps(number), ...fields });
      return hub.items.at(-1);
    },
    comment(number, body, { by = "maintainer", ...fields } = {}) {
      const id = 1000 + ticks;
      hub.comments.push({
        id,
        number: Number(number),
        body,
        user: userOf(by),
        ...stamps(id),
        ...fields,
      });
      return hub.comments.at(-1);
    },
    /** Each of its `comments` begins a thread, and has the `replies`. */
    review(number, { comments = [], ...fields }, by = hub.viewer) {
      const review = {
        id: 1000 + ticks,
        number: Number(number),
        user: userOf(by),
        ...stamps(ticks),
      };
      const threads = comments.map((comment) => {
        return {
          ...review,
          id: 1000 + ticks,
          ...stamps(ticks),
          isResolved: false,
          replies: [],
          ...comment,
        };
      });
      hub.reviews.push({ ...review, ...fields, comments: threads });
      return hub.reviews.at(-1);
    },
    threads: (number) =>
      hub.reviews
        .filter((review) => review.number === Number(number))
        .flatMap((review) =>
          review.comments.map((thread) => Object.assign(thread, { review: review.id })),
        ),
    reply(thread, body, by = hub.viewer) {
      thread.replies.push({ id: 1000 + ticks, body, user: userOf(by), ...stamps(ticks) });
      return thread.replies.at(-1);
    },
    /** Commits on a branch, which the checkout then stays on. */
    push(branch, changes, title = "Change") {
      project.gitSteps(["fetch", "-q"], ["switch", "-q", "-C", branch, hub.tip(branch) || "main"]);
      for (const [name, content] of Object.entries(changes)) project.write(name, content);
      project.gitSteps(["add", "-A"], ["commit", "-qm", title], ["push", "-q", "origin", branch]);
      return hub.tip(branch);
    },
    /** As the REST API and an event give it. */
    pull({ branch, base, repo = { full_name: "acme/app" }, ...item }) {
      const head = { ref: branch, sha: hub.tip(branch) || item.lastCommit, repo };
      return { ...item, head, base: { ref: base, sha: hub.tip(base) } };
    },
  };

  function stamps(id) {
    const time = hub.now();
    return { created_at: time, updated_at: time, html_url: `https://github.com/acme/app/${id}` };
  }

  hub.open();
  return hub;
}
