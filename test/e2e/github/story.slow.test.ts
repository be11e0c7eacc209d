import { readdirSync, readFileSync } from "node:fs";
import { expect } from "vitest";
import { PNG } from "../../github/support.js";
import { call, say } from "../../support/fake-api.js";
import { commented, reviewed } from "../../support/fake-github/events.js";
import {
  NODE_PROJECT,
  readExample,
  report,
  testInSandboxWith,
  withExample,
  write,
} from "./support.js";

const source = (name, body) => `export const ${name} = (items) => ${body};\n`;
const suite = (name, ...cases) =>
  [
    'import assert from "node:assert";\nimport { test } from "node:test";',
    `import { ${name} } from "../src/cart.js";`,
    ...cases.map(
      ([title, items, sum]) => `test("${title}", () => assert.equal(${name}(${items}), ${sum}));`,
    ),
    "",
  ].join("\n");
const [ADDS, EMPTY] = [
  ["adds prices", "[1, 2]", 3],
  ["is 0 for an empty cart", "[]", 0],
];
const bash = (command) => call("Bash", { command });

const PROJECT = {
  ...NODE_PROJECT,
  "ci.yaml": readExample("bot/ci.yaml").replace("turns: 100", "turns: 12"),
  "package.json": '{"type": "module", "scripts": {"test": "node --test"}}',
  "src/cart.js": source("sum", "items.reduce((a, b) => a + b)"),
  "test/cart.test.js": suite("sum", ADDS),
  ".github/pull_request_template.md":
    "## Why\n<!-- What was wrong? -->\n\n## Checklist\n\n- [ ] Docs are updated\n",
};

testInSandboxWith("act")(
  "a pull request's life, from a screenshot to a merge",
  { timeout: 600_000 },
  async () => {
    const { hub, run } = await withExample("bot", PROJECT);
    /** Runs the workflow, and keeps its artifact as GitHub would. Gives what the model was sent. */
    async function request(event, script, exit = 0) {
      const run_id = Number(++hub.env.GITHUB_RUN_ID);
      const { code, log, api, kept } = await run(event, script);
      expect(code, log).toBe(exit);
      const files = readdirSync(kept.path("run")).map((name) => [
        name,
        readFileSync(kept.path(`run/${name}`)),
      ]);
      hub.artifacts.push({ run_id, files: Object.fromEntries(files) });
      return JSON.stringify(api.requests[0].messages);
    }
    const answer = () => hub.comments.at(-1).body;

    hub.uploads["/user-attachments/1"] = PNG;
    hub.item(1).body =
      `An empty cart crashes.<!-- HIDDEN -->\n\n![screen](${hub.url}/user-attachments/1)`;
    const first = await request(commented(hub, 1, "/agent fix this"), [
      write("src/cart.js", source("sum", "items.reduce((a, b) => a + b, 0)")),
      write("test/cart.test.js", suite("sum", ADDS, EMPTY)),
      say("fix(cart): sum an empty cart to 0\n\n## Why\n\n`reduce` had no start. Thanks, @org/all"),
    ]);
    expect([first.includes(PNG.toString("base64")), first.includes("HIDDEN")]).toEqual([
      true,
      false,
    ]);
    const [{ number, branch, ...pull }] = hub.pulls();
    expect(pull).toMatchObject({ draft: true, title: "fix(cart): sum an empty cart to 0" });
    expect(pull.body).toMatch(
      /Closes #1.*is 0 for an empty cart.*## Why.*`@org\/all`.*- \[ \] Docs are updated/s,
    );
    expect(pull.body).toContain("accepts the patch");
    expect(answer()).toContain("The change is in #2");

    const remarks = ["Name these `price`.", "Add a comment.", "Why not a loop?"];
    const review = reviewed(
      hub,
      number,
      "/agent address these",
      remarks.map((body) => ({ path: "src/cart.js", line: 1, body })),
    );
    const replies = ["Renamed.", "Added one.", "`reduce` is shorter, so I kept it."];
    const lines = hub.threads(number).map(({ id }, at) => `Thread ${id}: ${replies[at]}`);
    const body = "items.reduce((all, price) => all + price, 0)";
    await request(review, [
      write("src/cart.js", `// In cents.\n${source("sum", body)}`),
      say(`refactor(cart): name the prices\n\n${lines.join("\n")}`),
    ]);
    expect(hub.threads(number).map((thread) => thread.replies)).toMatchObject(
      replies.map((text) => [
        { body: expect.stringContaining(`${text}\n\nAs of ${hub.tip(branch)}`) },
      ]),
    );

    await request(commented(hub, number, "/agent rename sum to total"), [
      bash("sed -i s/sum/total/ src/cart.js test/cart.test.js"),
      report({
        summary: "refactor(cart): rename sum to total",
        test_updates: [{ path: "test/cart.test.js", reason: "They follow the new name." }],
      }),
    ]);
    expect(answer()).toMatch(/✅.*Updated test.*They follow the new name/s);

    const before = hub.tip(branch);
    const pages = [1, 2, 3, 4, 5, 6].map((page) => write(`docs/${page}.md`, `Page ${page}\n`));
    const bothAttempts = [...pages, ...pages];
    await request(commented(hub, number, "/agent write seven pages of docs"), bothAttempts, 1);
    expect(answer()).toMatch(/❌.*`limits\.turns`.*`\/agent continue`.*\+Page 5/s);
    expect(answer()).not.toContain("Evidence");
    const resumed = await request(commented(hub, number, "/agent continue"), [
      write("docs/7.md", "Page 7\n"),
      say("docs: describe the cart"),
    ]);
    expect(resumed).toMatch(/"name":"Write".*Page 5.*goes on from/);
    expect(hub.origin.git("diff", "--name-only", before, branch).match(/docs/g)).toHaveLength(7);

    const tip = hub.tip(branch);
    const main = hub.push("main", {
      "src/cart.js": source("sum", "Math.round(items.reduce((a, b) => a + b))"),
      "package.json": '{"type": "module", "private": true, "scripts": {"test": "node --test"}}',
      "test/main.test.js": 'import { test } from "node:test";\ntest("from main", () => {});\n',
    });
    await request(commented(hub, number, "/agent merge main and resolve the conflict"), [
      bash("git merge origin/main"),
      bash(`echo '${source("total", `Math.round(${body})`).trim()}' > src/cart.js`),
      say("Merge main, and round the total"),
    ]);
    expect(hub.origin.git("log", "-1", "--format=%P", branch)).toBe(`${tip} ${main}\n`);
    expect(hub.origin.git("diff", "--name-only", `main...${branch}`)).not.toMatch(/package|main/);
    expect(answer()).toMatch(new RegExp(`The change is in commit.*It merges ${main}`));
    expect(answer()).not.toContain("main.test.js");
  },
);
