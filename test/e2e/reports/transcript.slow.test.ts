import { execFileSync } from "node:child_process";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";
import { afterAll, expect, onTestFinished } from "vitest";
import { longRun, ndjson, stamped } from "../../output/report/logs.js";
import {
  HOSTILE,
  LIVE_COMMAND,
  PROOF,
  proofFullOf,
  result,
  resultFullOf,
} from "../../output/support.js";
import { testWith } from "../../support/needs.js";
import { folder } from "../../support/project.js";
import { cutAt, eventfulRun, FIRST_RELEASE, reportOf, TASK } from "./support.js";

const test = testWith("chromium", "--version");
let browser;
afterAll(() => browser?.close());

/** The transcript in Chromium. The test fails if the page asks for anything, or has an error. */
async function open(logs, options = {}) {
  const { stdout } = await reportOf(logs, "html");
  expect(stdout).not.toMatch(LIVE_COMMAND);
  const address = pathToFileURL(folder({ "t.html": stdout }).path("t.html")).href;
  browser ??= await chromium.launch({
    executablePath: execFileSync("which", ["chromium"], { encoding: "utf8" }).trim(),
  });
  const viewport = { width: 1280, height: 720 };
  const page = await browser.newPage({ viewport, offline: true, ...options });
  const seen = [];
  page.on("request", (request) => seen.push(request.url()));
  page.on("console", (message) => seen.push(message.text()));
  onTestFinished(async () => {
    await page.close();
    expect(seen).toEqual([address]);
  });
  await page.goto(address);
  return page;
}

const shown = (page, selector) => page.locator(`${selector}:visible`).allInnerTexts();
const textOf = (page) => page.locator("body").innerText();

test("a real run: what went wrong is open, the rest is folded, and an edit is a diff", async () => {
  const run = await eventfulRun();
  const page = await open({ log: run.stdout });
  expect(await page.title()).toBe("✓ Passed · checkrein");
  expect(await textOf(page)).toContain(TASK);
  const unfolded = await shown(page, "article > details[open] > summary > b");
  expect(unfolded).toEqual(["✗ Turn 1", "✗ Gate verify"]);
  expect(await shown(page, "details .call.failed")).toEqual([expect.stringContaining("Denied: ")]);
  expect(await shown(page, ".call summary > b")).toEqual(["✓ Turn 1", "✓ Turn 2"]);

  expect(await shown(page, ".call ins")).toEqual([]);
  await page.getByLabel("Cost by turn").locator("rect").nth(1).click();
  expect(await page.locator(".call pre:has(ins):visible").textContent()).toBe(
    "  host a\n- port 80\n+ port 88\n",
  );

  const bars = await page.getByLabel("Cost by turn").locator("title").allTextContents();
  const sum = bars.reduce((usd, label) => usd + Number(label.split("$")[1]), 0);
  expect(bars).toHaveLength(5);
  expect(sum).toBeCloseTo(run.result.cost_usd, 3);
});

test("the first screen has the verdict, its cause, the proof and the cost", async () => {
  const message = `\`npm test\` exited 1\n${"a line of output\n".repeat(500)}`;
  const error = { message, retryable: false, http_status: null, request_id: null };
  const proof = { ...PROOF, after: "failed", fixed_tests: [] };
  const failed = { status: "failed", reason: "unproven", exit_code: 1, error, proof };
  const log = ndjson(longRun(3, result(failed)));
  const backgrounds = [];
  for (const options of [{}, { colorScheme: "dark", viewport: { width: 390, height: 720 } }]) {
    const page = await open({ log }, options);
    for (const text of ["Failed (unproven)", "exited 1", "Failed before, fails after", "$0.2500"]) {
      const box = await page.getByText(text).first().boundingBox();
      expect(box.y + box.height, text).toBeLessThan(720);
    }
    const { scrollWidth, clientWidth, background } = await page.evaluate(() => ({
      scrollWidth: document.documentElement.scrollWidth,
      clientWidth: document.documentElement.clientWidth,
      background: getComputedStyle(document.body).backgroundColor,
    }));
    expect(scrollWidth).toBe(clientWidth);
    backgrounds.push(background);
  }
  expect(backgrounds).toEqual(["rgb(255, 255, 255)", "rgb(13, 17, 23)"]);
});

test("of 1,000 turns only the bad one shows, and a link opens any other", async () => {
  const events = longRun(1000, result());
  events.filter(({ type }) => type === "tool_result")[616].is_error = true;
  const page = await open({ log: ndjson(events) });
  expect(await shown(page, "article > details > summary > b")).toEqual([
    "Turns 1 to 616",
    "✗ Turn 617",
    "Turns 618 to 1000",
  ]);
  await page.getByLabel("Context by turn").locator("a").nth(899).dispatchEvent("click");
  await page.getByText("the end of file 900\n").waitFor();
});

test("many logs give an overview, failures first, that leads to each", async () => {
  const page = await open({ good: FIRST_RELEASE, bad: ndjson([resultFullOf("Broken")]), no: "" });
  expect(await shown(page, "h1")).toEqual(["1 of 3 runs passed"]);
  expect(await shown(page, "td a")).toEqual(["bad", "no", "good"]);
  await page.getByRole("link", { name: "good" }).click();
  expect(await shown(page, "h1")).toEqual(["✓ Passed"]);
  await page.getByRole("img", { name: "Cost by turn" }).locator("rect").nth(2).click();
  expect(await shown(page, ".call ins")).toEqual(["+ 8080\n"]);
  await page.getByRole("link", { name: "All runs" }).click();
  expect(await shown(page, "h1")).toEqual(["1 of 3 runs passed"]);
});

test("what a cut log of the first release lacks is marked", async () => {
  const page = await open({ log: cutAt(FIRST_RELEASE, ({ name }) => name === "Edit") });
  const text = await textOf(page);
  expect(text).toMatch(/Incomplete \(cut\).*at least \$0.0035.*Task\s+Not in the log/s);
  expect(text).toMatch(/The log holds no result of this call.*Actor\s+not in the log/s);
});

test("an answer's Markdown is laid out, and links to nothing", async () => {
  const text =
    "# Done\n\n3. **one** `a<b`\n4. [two](https://x.test/a) ![i](https://x.test/i) <img src=x>";
  const page = await open({ log: ndjson([result({ text })]) });
  expect(await shown(page, ".markdown :is(h3, strong, ol[start='3'] > li)")).toEqual([
    "Done",
    "one a<b",
    "one",
    "two (https://x.test/a) i (https://x.test/i) <img src=x>",
  ]);
  expect(await page.locator("a, img").count()).toBe(0);
});

test("text from the model and the tools stays text", async () => {
  const text = `"'></pre></title></svg></style><script>document.title=1</script>${HOSTILE}`;
  const spend = { model: text, usage: result().usage, cost_usd: 1, stop_reason: text };
  const input = { file_path: text, old_string: text, new_string: `${text}!`, [text]: [text] };
  const proof = proofFullOf(text);
  const logWith = (it) =>
    ndjson(
      stamped([
        { type: "run_start", task: text, actor: text, repository: text, repo_prefix: text },
        { type: "turn_start", turn: text },
        { type: "retry", message: text },
        { type: "assistant", text, ...spend },
        { type: "tool_call", id: text, name: text, input },
        { type: "tool_result", id: text, is_error: true, content: text },
        { type: "gate", name: text, passed: false, detail: text },
        { type: "user_message", kind: text, text },
        { type: "warning", code: text, message: text },
        { ...resultFullOf(text), reason: text, proof },
      ]),
    ).replaceAll(JSON.stringify(text).slice(1, -1), JSON.stringify(it).slice(1, -1));
  // Markdown's own tags come and go with the text.
  const tagsOf = (page) =>
    page
      .locator(":not(.markdown *), .markdown :not(p, pre, code, h3, ul, li, blockquote)")
      .evaluateAll((all) => [...new Set(all.map((it) => it.tagName))].sort());
  const [hostile, tame] = [
    await open({ log: logWith(text) }),
    await open({ log: logWith("a\nb") }),
  ];
  expect(await tagsOf(hostile)).toEqual(await tagsOf(tame));
  expect(await shown(hostile, ".call > pre:last-child")).toContainEqual(
    expect.stringMatching(/^"'><\/pre>.*<img src=x onerror=alert\(1\)>.*##\[error\].* &amp; /s),
  );
});
