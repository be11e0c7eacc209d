/** The protocol's official servers. */
import { expect, test } from "vitest";
import { call, calls, say } from "../../support/fake-api.js";
import { folder } from "../../support/project.js";
import { official } from "../../tools/mcp/servers.js";
import { projectWith, run } from "./mcp.js";

test.each([
  ["the workspace, given no folder", [], false],
  ["only the folder that it is given", ["docs"], true],
])("the official filesystem server reaches %s", async (_, args, isRefused) => {
  const project = projectWith(official("filesystem", ...args));
  project.write("docs/a.txt", "alpha");
  const read = (name) => ["mcp__s__read_text_file", { path: project.path(name) }];
  const steps = [calls(read("docs/a.txt"), read("ci.yaml")), say("Done.")];
  // The server takes up its roots in the background, so the script asks until it has one.
  const script = ({ messages }) =>
    JSON.stringify(messages.slice(1)).includes(project.dir)
      ? steps.shift()
      : call("mcp__s__list_allowed_directories", {}, { delayMs: 200 });
  const { of } = await run(project, script);
  expect(of("tool_result").slice(-2)).toMatchObject([
    { content: "alpha" },
    { is_error: isRefused },
  ]);
});

test("the official memory server keeps an entity, and its answer is not sent twice", async () => {
  const env = { MEMORY_FILE_PATH: folder().path("graph.jsonl") };
  const entities = [{ name: "billing", entityType: "module", observations: [] }];
  const { of } = await run(projectWith({ ...official("memory"), env }), [
    calls(["mcp__s__create_entities", { entities }], ["mcp__s__read_graph"]),
    say("Done."),
  ]);
  expect(of("tool_result").map(({ content }) => content.match(/billing/g).length)).toEqual([1, 1]);
});
