import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { expect, onTestFinished } from "vitest";
import { runAgent } from "../../support/agent.js";
import { call, fakeApi, httpError, say } from "../../support/fake-api.js";
import { testWith } from "../../support/needs.js";
import { folder, repository } from "../../support/project.js";

const LITELLM = process.env.LITELLM ?? "litellm";
const KEY = "sk-gateway-0123456789";
const READ = { file_path: "src/App.vue" };
const EDIT = { ...READ, old_string: "Hello", new_string: "你好" };
/** Makes the prompt long enough to be cached. */
const LONG = "Be brief. ".repeat(500);
const POLICY = `version: 1
extends: [inspect]
allow:
  - write: src/**
models: { team-claude: claude-sonnet-4-6, team-local: claude-haiku-4-5 }
`;

/** At its start LiteLLM downloads each of these lists, unless it is told to use its own copy. */
const OFFLINE = Object.fromEntries(
  [
    "MODEL_COST_MAP",
    "ANTHROPIC_BETA_HEADERS",
    "AUTOROUTER_PRESETS",
    "BLOG_POSTS",
    "POLICY_TEMPLATES",
  ].map((list) => [`LITELLM_LOCAL_${list}`, "True"]),
);

async function listening(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

/** A server of OpenAI's chat API, as vLLM and Ollama are. A step is a delta, or an error's text. */
function chatApi(steps) {
  return createServer(async (request, response) => {
    if (request.method !== "POST") return response.writeHead(404).end();
    await json(request);
    const step = steps.shift();
    if (typeof step === "string") {
      response.writeHead(400, { "content-type": "application/json" });
      return response.end(JSON.stringify({ error: { message: step, type: "BadRequestError" } }));
    }
    const chunks = [{ delta: { role: "assistant", ...step } }, { delta: {}, finish_reason: "stop" }]
      .map((choice) => ({
        id: "c",
        object: "chat.completion.chunk",
        choices: [{ index: 0, ...choice }],
      }))
      .map((chunk) => `data: ${JSON.stringify(chunk)}\n\n`);
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(`${chunks.join("")}data: [DONE]\n\n`);
  });
}

const chatCall = (name, input) => ({
  tool_calls: [{ index: 0, id: "call_0", type: "function", function: { name, arguments: input } }],
});

/** Starts the proxy. Whatever it sends to an address that is not loopback lands in `fetched`. */
async function liteLlm(models) {
  const fetched = [];
  const trap = createServer((request, response) => {
    fetched.push(request.url);
    response.writeHead(403).end();
  }).on("connect", (request, socket) => {
    fetched.push(request.url);
    socket.destroy();
  });
  const trapUrl = await listening(trap);
  const probe = createServer();
  const url = await listening(probe);
  probe.close();
  const config = {
    model_list: Object.entries(models).map(([model_name, params]) => ({
      model_name,
      litellm_params: { ...params, api_key: "sk-back-end" },
    })),
    general_settings: { master_key: KEY },
    router_settings: { num_retries: 0, disable_cooldowns: true },
  };
  const { dir } = folder({ "config.yaml": JSON.stringify(config) });
  const args = ["--config", "config.yaml", "--host", "127.0.0.1", "--port", new URL(url).port];
  const proxies = { HTTP_PROXY: trapUrl, HTTPS_PROXY: trapUrl, NO_PROXY: "127.0.0.1" };
  const env = { PATH: process.env.PATH, HOME: dir, ...OFFLINE, ...proxies };
  const proxy = spawn(LITELLM, args, { cwd: dir, env, stdio: ["ignore", "ignore", "pipe"] });
  onTestFinished(() => void proxy.kill("SIGKILL"));
  let log = "";
  await new Promise((resolve, reject) => {
    proxy.on("exit", () => reject(new Error(`LiteLLM ended:\n${log}`)));
    proxy.stderr.on("data", (text) => {
      log += text;
      if (log.includes("Uvicorn running")) resolve();
    });
  });
  return { url, fetched };
}

// One test, since the proxy takes long to start.
testWith(
  "sh",
  "-c",
  'command -v "$0"',
  LITELLM,
)("the main job passes through the real LiteLLM proxy", async () => {
  const [claudeSteps, chatSteps] = [[], []];
  const claude = await fakeApi(() => claudeSteps.shift(), {
    dialect: {
      accepts: (path) => path.split("?")[0] === "/v1/messages",
      credential: (headers) => headers["x-api-key"],
    },
  });
  const chatUrl = await listening(chatApi(chatSteps));
  const { url, fetched } = await liteLlm({
    "team-claude": { model: "anthropic/claude-sonnet-4-6", api_base: claude.url },
    "team-local": { model: "hosted_vllm/local", api_base: `${chatUrl}/v1` },
  });
  async function passes(...flags) {
    const project = repository({ "src/App.vue": "<h1>Hello</h1>\n", "ci.yaml": POLICY });
    const run = await runAgent(
      ["--task", "Change the title", "--policy", "ci.yaml", "--max-cost", "1", ...flags],
      { cwd: project.dir, env: { ANTHROPIC_BASE_URL: url, ANTHROPIC_AUTH_TOKEN: KEY } },
    );
    expect(run.result, run.stderr).toMatchObject({ status: "success", text: "Done." });
    expect(project.read("src/App.vue")).toBe("<h1>你好</h1>\n");
    return { ...run, warnings: run.of("warning").map(({ code }) => code) };
  }

  // Before Claude: signatures, the cache and the counts all come through.
  claudeSteps.push(call("Read", READ), call("Edit", EDIT), say("Done."));
  const direct = await passes(
    "--model",
    "team-claude",
    "--cache-ttl",
    "1h",
    "--instructions",
    LONG,
  );
  expect(direct.warnings).toEqual([]);
  expect(direct.of("assistant").map(({ usage }) => usage)).toEqual(
    claude.billed.map(({ model: _, ...usage }) => usage),
  );
  expect(direct.result.usage.cache_read_tokens).toBeGreaterThan(0);
  expect(claude.hourTokens).toBe(direct.result.usage.cache_write_tokens);

  // Before a chat API: a plain stop after a call, one id for all calls, broken JSON, no counts.
  const edit = chatCall("Edit", JSON.stringify(EDIT));
  chatSteps.push(
    { reasoning_content: "Let me look.", ...chatCall("Read", JSON.stringify(READ)) },
    chatCall("Edit", '{"file_path": "src/App.vue", '),
    "This model's maximum context length is 4096 tokens. However, you requested 4200 tokens.",
    { content: "I have read the file." },
    edit,
    { content: "Done." },
  );
  const translated = await passes("--model", "team-local");
  expect(translated.of("tool_result").map(({ is_error }) => is_error)).toEqual([
    false,
    true,
    false,
  ]);
  expect(translated.of("compaction")).toMatchObject([{ trigger: "overflow" }]);
  expect(translated.warnings).toEqual(["usage_estimated"]);
  expect(translated.result.usage.input_tokens).toBeGreaterThan(3000);

  // The fallback, after an overload and after a name that the proxy does not have.
  claudeSteps.push(httpError(529));
  chatSteps.push(edit, { content: "Done." }, edit, { content: "Done." });
  for (const model of ["team-claude", "claude-opus-5-6"]) {
    const run = await passes(
      "--model",
      model,
      "--fallback-model",
      "team-local",
      "--max-retries",
      "0",
    );
    expect(run.warnings).toContain("fallback");
  }
  expect(fetched).toEqual([]);
});
