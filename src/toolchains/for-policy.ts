/** What the policy takes from the table of toolchains. */
import { TOOLCHAINS, toolchainsOf } from "./table.js";

/** If this command installs packages: the hosts that it must reach and the files that it writes. */
export function installNeeds(
  words: readonly string[],
): { hosts: string[]; writes: string[] } | undefined {
  const isMeant = (command: string) => command.split(" ").every((word, at) => word === words[at]);
  for (const row of Object.values(TOOLCHAINS)) {
    const hosts = row.registry ?? [];
    if (row.fetches?.some(isMeant)) return { hosts, writes: [] };
    if (!row.upgrades?.some(isMeant)) continue;
    // A language's package managers share its first manifest, and each has a lockfile of its own.
    const [manifest] = toolchainsOf(row.language ?? "").flatMap(({ manifests }) => manifests);
    return { hosts, writes: [manifest ?? [], row.lockfiles[0] ?? []].flat() };
  }
  return undefined;
}
