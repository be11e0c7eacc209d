/** The servers that the checks need, moved to where the sandbox can be let through to them. */
import { join } from "node:path";
import { textOrEmpty } from "../../util/disk.js";
import { isUnknown } from "./expressions.js";
import type { SortedJob } from "./job.js";
import { textOf } from "./shell/scripts.js";
import type { Statement } from "./shell/statements.js";
import { portPair, type Service } from "./workflows.js";

const USUAL_PORTS = {
  postg: 5432,
  "mysql|mariadb": 3306,
  "redis|valkey": 6379,
  mongo: 27017,
  memcached: 11211,
};

const COMPOSE_UP = /docker[ -]compose (?:.*(?:-f|--file)[ =](\S+) )?.*\bup\b/;
const COMPOSE_FILES = ["compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml"];
const PUBLISHED_PORT =
  /(?<=^ *(- *|ports: *\[(.*, *)?)["']?([\d.]+:)?)\d+(?=:\d+(\/tcp)?(["'\s,\]]|$))/gm;

function usualPorts(text: string): string[] {
  return Object.entries(USUAL_PORTS).flatMap(([name, port]) => (text.match(name) ? `${port}` : []));
}

/** Each gets a fixed port on the runner, since a policy names ports. */
export function servicesOf(job: SortedJob): [string, Service][] {
  return Object.entries(job.services).flatMap(([name, service]): [string, Service][] => {
    if (isUnknown(service))
      job.left.push(`the service ${name}: it needs a secret or an unknown value`);
    if (!service.image || isUnknown(service)) return [];
    const ports = service.ports.length > 0 ? service.ports : usualPorts(service.image);
    return [[name, { ...service, ports: ports.map((port) => portPair(port).join(":")) }]];
  });
}

/** A job in a container reaches a service by its name. Ours runs on the runner itself. */
export function onLocalhost(name: string, value: string, job: SortedJob): string {
  if (!job.container) return value;
  const moved = (host: string) => (host in job.services ? "localhost" : host);
  return value.replace(name.includes("HOST") ? /.+/ : /(?<=@|\/\/)[\w-]+(?=:\d|\/|$)/, moved);
}

/** The runner's ports in the Compose file that a command starts. */
export function composedPorts({ commands }: Statement): string[] {
  return commands.flatMap(({ words, cwds: [cwd = ""] }) => {
    const [starts, named] = COMPOSE_UP.exec(textOf(words)) ?? [];
    if (!starts) return [];
    const text = (named ? [named] : COMPOSE_FILES)
      .map((name) => textOrEmpty(join(cwd, name)))
      .join("\n");
    return text.replace(/\$\{\w+:?-(\d+)\}/g, "$1").match(PUBLISHED_PORT) ?? [];
  });
}

/** Those of the services, and the usual ones of servers that a step starts. */
export function portsOf(job: SortedJob, services: [string, Service][]): string[] {
  const starters = job.items.map((item) => {
    if (item.role === "action") return item.uses;
    return item.role === "install" && /\b(systemctl|service|docker)\b/.test(item.text) && item.text;
  });
  const mapped = services.flatMap(([, { ports }]) => ports.map((port) => portPair(port)[0]));
  return [...mapped, ...usualPorts(starters.join())];
}
