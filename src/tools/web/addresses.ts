import type { LookupAddress } from "node:dns";
import { BlockList } from "node:net";

/** All that is not on the public internet. A mapped IPv6 address is checked as its IPv4 one. */
const PRIVATE_RANGES = [
  ...["0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16", "172.16.0.0/12"],
  ...["192.0.0.0/24", "192.168.0.0/16", "198.18.0.0/15", "224.0.0.0/3", "168.63.129.16/32"],
  ...["::/96", "64:ff9b::/32", "2002::/16", "fc00::/7", "fe80::/9", "ff00::/8"],
];

const familyOf = (address: string) => (address.includes(":") ? "ipv6" : "ipv4");

/** The first address that is private, and that no rule names. */
export function firstForbidden(
  found: LookupAddress[],
  named: readonly string[],
): string | undefined {
  const [closed, open] = [new BlockList(), new BlockList()];
  for (const [start = "", bits] of PRIVATE_RANGES.map((range) => range.split("/"))) {
    closed.addSubnet(start, Number(bits), familyOf(start));
  }
  for (const address of named) open.addAddress(address, familyOf(address));
  return found
    .map(({ address }) => address)
    .find((it) => closed.check(it, familyOf(it)) && !open.check(it, familyOf(it)));
}
