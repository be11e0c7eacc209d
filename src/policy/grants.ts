/** What an allowed call gets beyond what every command gets. */
import type { Decision } from "../protocol/permission.js";
import { type Entry, where } from "./policy.js";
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
  const entries = new Set(commands.flatMap(({ rules }) => rules.map(({ entry }) => entry)));
  const granting = [...entries].filter(({ env, network }) => env?.length || network?.length);
  const coversAll = (entry: Entry) =>
    acting.every(({ rules }) => rules.some((rule) => rule.entry === entry));
  const granted = granting.filter(coversAll);
  const collect = (key: "env" | "network") => [
    ...new Set(granted.flatMap((entry) => entry[key] ?? [])),
  ];
  const grants = { env: collect("env"), network: collect("network"), gitWrite: false };

  const notes = granting.flatMap(({ env = [], network = [], at }) => {
    const withheld = [
      ...env.filter((name) => !grants.env.includes(name)),
      ...network.filter((host) => !grants.network.includes(host)).map((host) => `network ${host}`),
    ];
    return withheld.length > 0 ? [`${withheld.join(", ")} (granted at ${where(at)})`] : [];
  });
  const isGit = ({ program }: Judged) => /^((\/usr)?(\/local)?\/bin\/)?git$/.test(program ?? "");
  const writesGit = !planMode && acting.some(isGit);
  grants.gitWrite = writesGit && acting.every(isGit);
  if (writesGit && !grants.gitWrite) notes.push("write access to .git");
  if (notes.length === 0) return { grants };
  const note = `This call ran without ${notes.join(" and ")}, because it also holds other commands. Run the command that needs it in a call of its own.`;
  return { grants, note };
}
