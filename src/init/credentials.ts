/** A credential that a workflow spells out is read as a secret, so that no file of ours gets it. */
import { namesSecret } from "../secrets/names.js";

const SECRET = `\${{ secrets.HIDDEN }}`;
const NAMED_VALUE =
  /(?<=([\w.-]+)=["']?|(--[\w-]+) ["']?|(\bAuthorization): \w+ )\w[\w+/=.:-]{7,}/g;
const IN_URL = /(?<=:\/\/)[\w:-]{20,}(?=@[\w-]+\.[a-z])/g;
/** The passwords and keys that tests make up are mostly plain words. */
const RANDOM = /^(?=.*\d)\w[\w+/=.:-]{19,}$/;
const TOKEN = /^\w[\w+/=.:-]{7,}$/;

function isCredential(name: string, value: string): boolean {
  const shape = /token|api.?key/i.test(name) ? TOKEN : RANDOM;
  const isNamed = namesSecret(name, value) || /login$/i.test(name);
  return isNamed && shape.test(value) && !/cache/i.test(name);
}

/** A reviver for the parser of YAML. */
export function withoutCredentials(key: unknown, value: unknown): unknown {
  if (typeof value !== "string") return value;
  if (isCredential(`${key}`, value)) return SECRET;
  const hidden = (text: string, variable?: string, flag?: string, header?: string) =>
    isCredential(`${variable ?? flag ?? header}`, text) ? SECRET : text;
  return value.replace(NAMED_VALUE, hidden).replace(IN_URL, SECRET);
}
