import MarkdownIt from "markdown-it";

export const HOSTILE = [
  "<img src=x onerror=alert(1)> ![i](https://example.com/i.png) [l](https://example.com)",
  "@octocat #12 www.example.com a@example.com",
  "::error::live",
  "  ::add-mask::live ##[error]live",
  "```",
  "</details> ]]> </failure> &amp; %0A \u001b[31m \u0000 \r::error::live",
].join("\n");

export const LIVE_COMMAND = /^\s*::|##\[/m;

export const PROOF = {
  before: "failed",
  after: "passed",
  changed_tests: [],
  fixed_tests: ["sum adds"],
  lost_tests: [],
};

export const FULL_PROOF = {
  before: "failed",
  after: "failed",
  commands: [
    { command: "npm run lint", before: "passed", after: "passed" },
    { command: "npm test", before: "failed", after: "failed" },
  ],
  tests_ran: 412,
  changed_tests: ["sum.test.js"],
  fixed_tests: ["sum adds", "sum rounds"],
  lost_tests: [],
  new_tests: ["sum of nothing"],
  failing_tests: [],
  known_failures: ["colours"],
  flaky_tests: ["waits"],
  updated_tests: [
    {
      name: "sum names its error",
      path: "sum.test.js",
      kind: "behaviour",
      reason: "The message is new.",
      before: 'test("sum names its error", () => {\n  fails("bad");\n});',
      after: 'test("sum names its error", () => {\n  fails("no number");\n});',
    },
  ],
  unneeded_changes: [{ path: "log.js", line: 3, end_line: 5 }],
  suppressions: [{ path: "sum.js", line: 9, text: "// @ts-ignore" }],
  caveats: ["The new test `sum of nothing` also passes without the change."],
  counts: { known_failures: 250 },
};

/** A proof whose every list holds the same text so many times, in every place. */
export function proofFullOf(text, times = 1) {
  const many = (item) => Array(times).fill(item);
  const lists = Object.keys(FULL_PROOF).filter((name) => /_(tests|failures)$/.test(name));
  const texts = { name: text, path: text, reason: text, before: text, after: `${text}!` };
  return {
    ...FULL_PROOF,
    ...Object.fromEntries(lists.map((name) => [name, many(text)])),
    commands: many({ command: `x${text}`, before: "failed", after: "passed" }),
    updated_tests: many({ ...texts, kind: "behaviour" }),
    unneeded_changes: many({ path: text, line: 1, end_line: 2 }),
    suppressions: many({ path: text, line: 1, text }),
    caveats: many(text),
    counts: {},
  };
}

export function result(fields = {}) {
  return {
    type: "result",
    schema_version: 1,
    status: "success",
    reason: "completed",
    exit_code: 0,
    text: "Done",
    output: null,
    findings: [],
    gates: [],
    denials: [],
    changed_files: [],
    violations: [],
    attempts: [],
    turns: 2,
    duration_ms: 1500,
    usage: { input_tokens: 10, output_tokens: 5, cache_read_tokens: 1000, cache_write_tokens: 0 },
    cost_usd: 0.25,
    cost_by_model: { "claude-sonnet-5-6": 0.25 },
    sandbox: "bubblewrap",
    error: null,
    ...fields,
  };
}

export function finding(fields = {}) {
  const rest = { end_line: null, severity: "error", message: "Wrong", suggestion: null };
  return { path: "src/a.ts", line: 3, ...rest, ...fields };
}

/** A result with the same text in every place that a model or a tool can reach. */
export function resultFullOf(text) {
  return result({
    status: "failed",
    reason: "verify",
    exit_code: 1,
    text,
    output: { [text]: text },
    findings: [
      finding({ path: text, message: text, suggestion: text }),
      finding({ message: text }),
    ],
    gates: [{ name: "verify", passed: false, detail: text }],
    denials: [
      {
        id: "1",
        name: "Bash",
        input: { command: text },
        reason: text,
        rule: null,
        suggestion: text,
      },
    ],
    changed_files: [text],
    attempts: Array(2).fill({ model: text, effort: text, reason: text, turns: 1, cost_usd: 0.1 }),
    error: { message: text, retryable: false, http_status: null, request_id: null },
  });
}

const reader = new MarkdownIt({ html: true, linkify: true });

export const render = (markdown) => reader.render(markdown);

/** What a reader of this Markdown would find to be HTML, a link, an image or a mention. */
export function liveParts(markdown) {
  return reader
    .parse(markdown, {})
    .flatMap((token) => token.children ?? token)
    .filter(
      ({ type, content }) =>
        /^(html_|link_|image)/.test(type) || (type === "text" && /@\w|#\d/.test(content)),
    );
}
