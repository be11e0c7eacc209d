import { existsSync } from "node:fs";
import type { Environment } from "../util/variables.js";
import { TOOLCHAINS } from "./table.js";

/** The toolchains' programs that are on `PATH`. None is started, since every run asks. */
export function toolchainsAtHand(env: Environment): string[] {
  const folders = [...new Set(env.PATH?.split(":"))].filter(existsSync);
  return Object.values(TOOLCHAINS)
    .flatMap(({ programs }) => programs)
    .filter((name) => folders.some((folder) => existsSync(`${folder}/${name}`)));
}
