import { existsSync, readFileSync } from "node:fs";

const INSTALLERS = [
  ["/usr/bin/dnf", "dnf install -y"],
  ["/sbin/apk", "apk add"],
  ["/usr/bin/pacman", "pacman -S --noconfirm"],
  ["/usr/bin/zypper", "zypper install -y"],
] as const;

/** Kernel settings that forbid user namespaces: the name, the value that does, and a better one. */
const SWITCHES = [
  ["kernel.apparmor_restrict_unprivileged_userns", "1", "0"],
  ["kernel.unprivileged_userns_clone", "0", "1"],
  ["user.max_user_namespaces", "0", "15000"],
] as const;

export interface Host {
  exists(path: string): boolean;
  read(path: string): string;
  isRoot: boolean;
}

const THIS_HOST: Host = {
  exists: existsSync,
  read: (path) => readFileSync(path, "utf8"),
  isRoot: process.getuid?.() === 0,
};

export function installCommand(name: string, host = THIS_HOST): string {
  const sudo = host.isRoot ? "" : "sudo ";
  const [, installer] = INSTALLERS.find(([program]) => host.exists(program)) ?? [];
  return `${sudo}${installer ?? `apt-get update && ${sudo}apt-get install -y`} ${name}`;
}

/** What would let a bubblewrap that failed in this way work. */
export function remedyFor(problem: string, host = THIS_HOST): string {
  if (/unknown option/i.test(problem)) {
    return "Install bubblewrap 0.8 or later: Debian 12 and Ubuntu 24.04 have it.";
  }
  if (host.exists("/.dockerenv") || host.exists("/run/.containerenv")) {
    return "Run the job outside a container, or start the container with --privileged.";
  }
  for (const [name, forbidding, allowing] of SWITCHES) {
    const file = `/proc/sys/${name.replace(".", "/")}`;
    if (host.exists(file) && host.read(file).trim() === forbidding) {
      return `Allow user namespaces: ${host.isRoot ? "" : "sudo "}sysctl -w ${name}=${allowing}`;
    }
  }
  return "Use a runner that lets this user create user namespaces.";
}
