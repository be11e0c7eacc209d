/** Checks of single values that rules and settings share. */
import { DURATION_FORMS, parseDuration } from "../../util/duration.js";
import { Mistake } from "../policy.js";
import type { KeyPath, YamlFile } from "./yaml-file.js";

/** Reads a string or a list of them, each with its own line for a mistake. */
export function eachOf<T>(
  file: YamlFile,
  path: KeyPath,
  value: string | string[] | null | undefined,
  read: (text: string, path: KeyPath) => T,
): T[] {
  return [value ?? []].flat().map((text, index) => {
    const here = Array.isArray(value) ? [...path, index] : path;
    return file.atKey(here, () => read(text, here));
  });
}

export function checkVariableName(name: string): string {
  if (/^[A-Za-z_*][\w*]*$/.test(name)) return name;
  throw new Mistake(
    `"${name}" is no variable name. List names, such as NODE_ENV or UV_*: the values come from the job's environment.`,
  );
}

export function checkHost(written: string): string {
  const host = written.toLowerCase();
  const match = /^(?:(?:\*\.)?[\w-]+(?:\.[\w-]+)*|\[[\da-f:]+\])(?::(\d{1,5}))?$/.exec(host);
  const port = Number(match?.[1] ?? 443);
  if (host === "localhost") throw new Mistake('"localhost" needs a port, as in localhost:5432.');
  if (match && port > 0 && port < 65_536) return host;
  throw new Mistake(
    `"${written}" is no host. Write a name with no scheme or path, such as registry.example.com, or localhost:PORT, or all.`,
  );
}

export function checkDuration(value: string | number): number {
  const ms = parseDuration(value);
  if (ms === undefined) throw new Mistake(`"${value}" is not ${DURATION_FORMS}.`);
  return ms;
}
