/** What a secret's name is, for variables, headers, JSON fields and git's settings alike. */
import { existsSync } from "node:fs";
import { isAbsolute } from "node:path";

const SECRET_NAME =
  /TOKEN(?!IZ)|SECRET|PASSW(?:OR)?D|PASSPHRASE|CREDENTIAL|KEYS?(?![A-Z])|(?:^|_)(?:(?:SMTP)?PASS|PAT|AUTH|AUTHORIZATION|CREDS)(?![A-Z])|_PWD$|^COOKIE$/;

const CREDENTIAL_IN_TEXT = /auth|token|secret|pass|credential|extraheader|:\/\/[^\s/]*@|\/t\//i;

export function namesSecret(name: string, value: string): boolean {
  const words = name.replace(/([a-z])([A-Z])|-/g, "$1_$2").toUpperCase();
  return SECRET_NAME.test(words) && !onlyLooksSecret(words, value);
}

/** The key that signs commits is named by its public half. */
export function gitSettingNamesSecret(key: string, value: string): boolean {
  return key !== "user.signingkey" && namesSecret(key.slice(key.lastIndexOf(".") + 1), value);
}

/** For a settings file of any format: false only where it surely holds no login. */
export function mayHoldCredentials(text: string): boolean {
  return CREDENTIAL_IN_TEXT.test(text);
}

/** A variable that says where a secret is, or counts tokens, holds none. */
function onlyLooksSecret(name: string, value: string): boolean {
  if (/_(?:FILE|PATH|DIR|SOCK)$|^GIT_CONFIG_KEY_/.test(name)) return !value.includes("\n");
  if (/_(?:URL|URI|ENDPOINT)$/.test(name)) {
    return !/HOOK|SECRET_UR/.test(name) && /^https?:\/\/[^\s@?]+$/.test(value);
  }
  if (name.includes("TOKENS")) return /^\d+$/.test(value);
  return isAbsolute(value) && existsSync(value);
}
