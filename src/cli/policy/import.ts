import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import type { Command } from "commander";
import { ConfigError, messageOf } from "../../protocol/ending.js";
import { openInput, readUpTo } from "../../util/streams.js";
import { decodeText } from "../../util/text.js";
import { many } from "../options.js";

interface ImportFlags {
  allowedTools?: string[];
  disallowedTools?: string[];
}

const MAX_FILE_BYTES = 256 * 1024;

export function addImportCommand(policy: Command): void {
  policy
    .command("import")
    .description("Turn Claude Code's permissions, hooks and MCP servers into a policy on stdout")
    .argument("[files...]", "settings.json, settings.local.json or .mcp.json; - is stdin")
    .option("--allowed-tools <list>", 'rules such as "Bash(npm test:*),Edit"', many)
    .option("--disallowed-tools <list>", "rules to deny", many)
    .action(runImport);
}

async function runImport(names: string[], flags: ImportFlags): Promise<void> {
  const { allowedTools = [], disallowedTools = [] } = flags;
  if (names.length === 0 && [...allowedTools, ...disallowedTools].join("").trim() === "") {
    const fix =
      "Name a settings file, such as .claude/settings.json, or pass --allowed-tools LIST.";
    throw new ConfigError("usage", `There is nothing to import. ${fix}`);
  }
  const { importPolicy } = await import("../../policy/import/import.js");
  const files = await Promise.all(names.map(readSettings));
  const { yaml, remarks } = await importPolicy({ files, allowedTools, disallowedTools });
  process.stderr.write(`${remarks.join("\n")}\n`);
  process.stdout.write(yaml);
}

async function readSettings(name: string) {
  const refuse = (cause: unknown): never => {
    const fix = "Name a Claude Code settings file.";
    throw new ConfigError("input", `Cannot read ${name}: ${messageOf(cause)}. ${fix}`);
  };
  const bytes = await readUpTo(openInput(name), MAX_FILE_BYTES).catch(refuse);
  if (bytes.length > MAX_FILE_BYTES) refuse("it is larger than 256 KiB");
  const isUsers = dirname(resolve(name)) === join(homedir(), ".claude");
  return { name, text: decodeText(bytes), anchor: isUsers ? "~/.claude" : "." };
}
