/** What an allowed call gets beyond what every command gets. */
import type { Decision } from "../../protocol/permission.js";
import { type Entry, where } from "../policy.js";
import type { RunRule } from "./run-judge.js";

export interface Judged {
  program?: string | undefined;
  /** Every rule that allows the command. */
  rules: RunRule[];
  /** It is an `inspect` command, or only starts one. */
  looks: boolean;
}

export function grantsFor(
  commands: readonly Judged[],
  planMode: boolean,
): Pick<Decision, "grants" | "note"> {
  const acting = commands.filter(({ looks }) => !looks);
  const granting = new Set<Entry>();
  for (const { rules } of commands) {
    for (const { entry } of rules) {
      if (entry.env?.length || entry.network?.length) granting.add(entry);
    }
  }
  const grants = { env: [] as string[], network: [] as string[], gitWrite: false };
  for (const entry of granting) {
    if (!acting.every(({ rules }) => rules.some((rule) => rule.entry === entry))) continue;
    grants.env = [...new Set(grants.env.concat(entry.env ?? []))];
    grants.network = [...new Set(grants.network.concat(entry.network ?? []))];
  }

  const notes: string[] = [];
  for (const { env = [], network = [], at } of granting) {
    const withheld = [
      ...env.filter((name) => !grants.env.includes(name)),
      ...network.filter((host) => !grants.network.includes(host)).map((host) => `network ${host}`),
    ];
    if (withheld.length > 0) notes.push(`${withheld.join(", ")} (granted at ${where(at)})`);
  }
  const isGit = ({ program }: Judged) => /^((\/usr)?(\/local)?\/bin\/)?git$/.test(program ?? "");
  const writesGit = !planMode && acting.some(isGit);
  grants.gitWrite = writesGit && acting.every(isGit);
  if (writesGit && !grants.gitWrite) notes.push("write access to .git");
  if (notes.length === 0) return { grants };
  const note = `This call ran without ${notes.join(" and ")}, because it also holds other commands. Run the command that needs it in a call of its own.`;
  return { grants, note };
}
