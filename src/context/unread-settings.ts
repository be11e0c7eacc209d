/** Names what Claude Code would take from a project's settings, where a run takes only its policy. */
import { join } from "node:path";
import { isJsonObject, type JsonObject } from "../protocol/messages.js";
import type { PolicySettings } from "../protocol/settings.js";
import { orUndefined } from "../util/or-undefined.js";
import { oneLine } from "../util/text.js";
import type { ProjectReader } from "./project-reader.js";

export interface PolicyInUse extends Pick<PolicySettings, "hooks" | "mcp"> {
  /** The policy file as it is written, with its comments. */
  text(): Promise<string>;
  offers(tool: string): boolean;
}

/** Keys for Claude Code's own screen and housekeeping, and switches for hooks and servers. */
const NO_BEHAVIOUR =
  /^(\$.*|_.*|\/\/.*|statusLine|spinner.*|theme|cleanupPeriodDays|companyAnnouncements|autoUpdates.*|.*abledMcpjsonServers|enableAllProjectMcpServers|disableAllHooks|extraKnownMarketplaces)$/;

export async function nameUnreadSettings(
  folder: string,
  reader: ProjectReader,
  policy: PolicyInUse,
): Promise<void> {
  const home = join(folder, ".claude");
  if (await reader.has(home, "workflows")) {
    reader.skip(join(home, "workflows"), "workflow scripts are not run here");
  }
  const places = [
    [home, "settings.json"],
    [home, "settings.local.json"],
    [folder, ".mcp.json"],
  ] as const;
  for (const [parent, name] of places) {
    const path = join(parent, name);
    const text = (await reader.has(parent, name)) ? await reader.text(path) : undefined;
    const settings = text ? orUndefined<unknown>(() => JSON.parse(text)) : {};
    if (!isJsonObject(settings)) {
      reader.skip(path, "it is not a JSON object");
      continue;
    }
    const isKnown = acknowledgedBy(await policy.text());
    const unread = unreadIn(settings, policy).filter((key) => !isKnown(key));
    if (unread.length === 0) continue;
    const file = reader.shown(path);
    reader.warnOfSetting(
      `${file} has settings that a run does not read: ${oneLine(unread.join(", "), 400)}. ` +
        `Bring them into the policy with \`agent policy import ${file}\`, or name them in a comment there.`,
    );
  }
}

/** `policy import` starts with a comment on what it took and left out. People can add to it. */
function acknowledgedBy(policyText: string): (key: string) => boolean {
  const comments = (policyText.match(/^[ \t]*#.*/gm) ?? []).join("\n");
  const words = new Set(comments.match(/[\w-]+/g));
  return (key) => words.has(key.slice(key.lastIndexOf(".") + 1));
}

function unreadIn({ hooks, mcpServers, ...others }: JsonObject, policy: PolicyInUse): string[] {
  const commands = new Set(policy.hooks.map(({ event, command }) => `${event} ${command}`));
  const events = entriesOf(others.disableAllHooks === true ? {} : hooks).filter(([event, groups]) =>
    [groups]
      .flat()
      .flatMap((group) => (isJsonObject(group) ? (group.hooks ?? []) : []))
      .some((hook) => !isJsonObject(hook) || !commands.has(`${event} ${hook.command}`)),
  );
  const servers = entriesOf(mcpServers).filter(
    ([name]) => !policy.mcp.some((s) => s.name === name),
  );
  return [
    ...Object.keys(others).filter((key) => !NO_BEHAVIOUR.test(key)),
    ...events.map(([event]) => `hooks.${event}`),
    ...servers.map(([name]) => `mcpServers.${name}`),
  ];
}

function entriesOf(value: unknown): [string, unknown][] {
  return isJsonObject(value) ? Object.entries(value) : [];
}
