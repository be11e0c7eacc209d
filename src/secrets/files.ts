/** The credentials that tools leave in a checkout or a home folder, such as a token in `.npmrc`. */
import { readFileSync, statSync } from "node:fs";
import { join, relative } from "node:path";
import { entriesOf } from "../util/disk.js";
import { orUndefined } from "../util/or-undefined.js";
import { anyOf, decodeText } from "../util/text.js";
import { type FoundSecrets, jsonSecrets, secretsIn } from "./find.js";
import { isInOwnName } from "./own-names.js";
import { isMaskable, urlCredentials } from "./values.js";

const CREDENTIAL_FILE =
  /(?:^|\/)(?:\.env(?!.*\.(?:example|sample|template|dist)$)(?:\.[^/]+)?|\.(?:npmrc|yarnrc|yarnrc\.yml|netrc|pypirc|git-credentials|sentryclirc)|bunfig\.toml|pip\.conf|auth\.json|gha-creds-[^/]*\.json|gradle\.properties|nuget\.config|\.(?:m2|mvn)\/settings\.xml|\.docker\/config\.json|\.bundle\/config|\.(?:aws|cargo|gem)\/credentials(?:\.toml)?)$/i;

const HOME_FOLDERS = [".aws", ".bundle", ".cargo", ".docker", ".gem", ".gradle", ".m2"];
const NOT_SEARCHED = new Set([".git", "node_modules", ".venv", "venv", "vendor", "target"]);
/** Every run pays for the search, so it stays near the top, where tools write. */
const MAX_FOLDERS = 150;
const MAX_FILE_BYTES = 256 * 1024;

/** `name = value` in its INI, YAML, TOML and dotenv spellings; XML; NuGet's XML; netrc. */
const SETTINGS = [
  /^[ \t]*(?:export )?"?([^\s"=#;]+)"?[ \t]*(?:=|: )[ \t]*(?:"([^"]*)"|'([^']*)'|(\S+))/gm,
  /<(\w+)>([^<]+)</g,
  /key="(\w+)"\s+value="([^"]+)"/g,
  /(?:^|\s)(password)[ \t]+([^\s=:]\S*)/g,
];

/** `unmask` holds the names of settings. */
export function secretsInFiles(
  { root, workspace, home }: { root: string; workspace: string; home: string | undefined },
  unmask: readonly string[],
): FoundSecrets {
  const exempt = anyOf(unmask);
  const atHome = home ? [home, ...HOME_FOLDERS.map((name) => join(home, name))] : [];
  const found: FoundSecrets = new Map();
  for (const file of credentialFiles([workspace, root], atHome)) {
    const name = relative(workspace, file);
    for (const [key, value] of credentialsIn(textOf(file))) {
      // A value such as `${NPM_TOKEN}` only says where the secret is.
      const isReal = isMaskable(value) && !isInOwnName(value) && !/^\$|\$\{|^%\w+%$/.test(value);
      if (key && exempt.test(key)) found.delete(value);
      else if (isReal) found.set(value, key ? `${key} in ${name}` : name);
    }
  }
  return found;
}

function credentialFiles(searched: string[], listed: string[]): string[] {
  const folders = new Set(searched);
  const files: string[] = [];
  const list = (folder: string, descend: boolean): void => {
    for (const entry of entriesOf(folder)) {
      const path = `${folder}/${entry.name}`;
      if (!entry.isDirectory()) {
        if (CREDENTIAL_FILE.test(path)) files.push(path);
      } else if (descend && folders.size < MAX_FOLDERS && !NOT_SEARCHED.has(entry.name)) {
        folders.add(path);
      }
    }
  };
  for (const folder of folders) list(folder, true);
  for (const folder of listed) list(folder, false);
  return files;
}

function textOf(file: string): string {
  const stats = orUndefined(() => statSync(file));
  const isSmall = stats?.isFile() && stats.size <= MAX_FILE_BYTES;
  return (isSmall && orUndefined(() => decodeText(readFileSync(file)))) || "";
}

function credentialsIn(text: string): [key: string, value: string][] {
  const settings = SETTINGS.flatMap((pattern) => [...text.matchAll(pattern)]).flatMap(
    ([, name = "", ...values]) => {
      // npm puts the registry before the name.
      const key = name.slice(name.lastIndexOf(":") + 1);
      const value = values.find((each) => each !== undefined)?.trim() ?? "";
      // Bundler names a login after its host.
      const isLogin = /^BUNDLE_\w+__[A-Z]+$/.test(key) && /^[^:/\s]+:[^/]/.test(value);
      const secrets = isLogin ? [value.slice(value.indexOf(":") + 1)] : secretsIn(key, value);
      return /PUBLIC|PUBLISHABLE/.test(key) ? [] : secrets.map((it): [string, string] => [key, it]);
    },
  );
  const unnamed = [...urlCredentials(text), ...jsonSecrets(text.trim())];
  return [...unnamed.map((value): [string, string] => ["", value]), ...settings];
}
