import { basename, join } from "node:path";
import { EFFORTS, type Effort } from "../protocol/model.js";
import { oneLine } from "../util/text.js";
import { FrontMatter } from "./front-matter.js";
import type { ProjectReader } from "./project-reader.js";
import type { PolicyInUse } from "./unread-settings.js";

/** A named sub-agent. Each of its settings can only narrow what the run allows. */
export interface AgentFile {
  name: string;
  description: string;
  prompt: string;
  /** Patterns of tool names. Without `tools` it has all of the run's. */
  tools?: string[] | undefined;
  disallowedTools?: string[] | undefined;
  /** The sub-agent may make only calls that the policy knows to change nothing. */
  readOnly?: boolean;
  model?: string | undefined;
  effort?: Effort | undefined;
  maxTurns?: number | undefined;
  /** Skills that it gets in full at its start. */
  skills?: string[] | undefined;
}

const NAME = /^[\p{L}\p{N}_][\p{L}\p{N}_ .:-]{0,127}$/u;
const NO_EFFECT = [
  "hooks",
  "mcpServers",
  "memory",
  "isolation",
  "background",
  "allowed-tools",
  "allowedTools",
];

/** `homes` are `.agents` and `.claude` folders. Of two agents with one name, the earlier wins. */
export async function findAgentFiles(
  homes: string[],
  reader: ProjectReader,
  { offers }: PolicyInUse,
): Promise<AgentFile[]> {
  const found = new Map<string, AgentFile>();
  for (const home of homes) {
    for await (const path of reader.markdownUnder(join(home, "agents"))) {
      if (/^readme\.md$/i.test(basename(path))) continue;
      if (!offers("Agent")) {
        reader.skip(join(home, "agents"), "the policy does not allow `tool: Agent`");
        break;
      }
      const text = await reader.text(path);
      const agent = text === undefined ? undefined : parse(path, new FrontMatter(text), reader);
      if (!agent || found.has(agent.name.toLowerCase())) continue;
      found.set(agent.name.toLowerCase(), agent);
      const lacking = agent.tools?.filter((tool) => !tool.includes("*") && !offers(tool)) ?? [];
      if (lacking.length === 0) continue;
      reader.ignore(path, `\`tools: ${oneLine(lacking.join(", "), 200)}\`, which this run lacks,`);
    }
  }
  return [...found.values()];
}

function parse(path: string, file: FrontMatter, reader: ProjectReader): AgentFile | undefined {
  const name = file.text("name") || basename(path).slice(0, -".md".length);
  // Front matter that cannot be read may have held a limit, so its agent must not run without it.
  if (!file.has("description") && !file.has("name") && !file.has("tools")) {
    return reader.skip(path, "it has no front matter with a description, between two lines of ---");
  }
  if (!NAME.test(name))
    return reader.skip(path, "its name may hold only letters, digits and _ . : -");

  const ignore = (what: string): undefined => reader.ignore(path, what);
  for (const key of NO_EFFECT) if (file.has(key)) ignore(`\`${key}\``);
  const valid = (key: string, isValid: (value: string) => boolean): string | undefined => {
    const value = file.text(key);
    if (value === "") return undefined;
    return isValid(value) ? value : ignore(`\`${key}: ${oneLine(value, 40)}\``);
  };
  const tools = file.list("tools");
  if (tools?.some((tool) => tool.includes("("))) {
    ignore("A pattern in `tools`, as in `Bash(git *)`,");
  }
  const turns = valid("maxTurns", (value) => /^[1-9]\d{0,8}$/.test(value));
  const model = file.text("model");
  return {
    name,
    description: oneLine(file.text("description") || name, 1024),
    prompt: file.body,
    tools: tools?.map(toolPattern),
    disallowedTools: (file.list("disallowedTools") ?? file.list("disallowed-tools"))?.map(
      toolPattern,
    ),
    readOnly: valid("permissionMode", (mode) => /^(plan|default|dontAsk)$/.test(mode)) === "plan",
    model: /^(inherit)?$/i.test(model) ? undefined : model,
    effort: valid("effort", (value) => EFFORTS.includes(value as Effort)) as Effort | undefined,
    maxTurns: turns === undefined ? undefined : Number(turns),
    skills: file.list("skills"),
  };
}

/** `mcp__db` stands for all tools of that server. */
function toolPattern(entry: string): string {
  const name = entry.split("(", 1).join().trim();
  return name.startsWith("mcp__") && !name.includes("__", "mcp__".length) ? `${name}__*` : name;
}
