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
  /\/(?:\.env(?:rc|\.[^/]+)?|\.(?:npmrc|yarnrc|yarnrc\.yml|netrc|pypirc|git-credentials|sentryclirc)|bunfig\.toml|pip\.conf|auth\.json|gha-creds-[^/]*\.json|gradle\.properties|nuget\.config|\.(?:m2|mvn)\/settings\.xml|\.docker\/config\.json|\.bundle\/config|\.(?:aws|cargo|gem)\/credentials(?:\.toml)?)$/i;
/** Jobs often copy such a file to `.env`, and its values are made up. */
const EXAMPLE_FILE = /\.(?:example|sample|template|dist)$/;
/** Composer's sections. Most other files called `auth.json` hold the texts of a login page. */
const COMPOSER_LOGINS = /^(?:http-basic|bearer|\w+-(?:oauth|token))$/;

const HOME_FOLDERS = [".aws", ".bundle", ".cargo", ".docker", ".gem", ".gradle", ".m2"];
/** Other people's files, and the made-up credentials of tests. */
const NOT_SEARCHED = /^(?:\.git|node_modules|\.?venv|vendor|target|testdata|_*fixtures_*)$/;
/** Tools write beside a package's manifest, which is as deep as `packages/@scope/name`. */
const MAX_DEPTH = 3;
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
  const files = [
    ...[...new Set([workspace, root])].flatMap((folder) => credentialFiles(folder, MAX_DEPTH)),
    ...atHome.flatMap((folder) => credentialFiles(folder, 0)),
  ];
  const harmless = new Set<string>();
  for (const file of files) {
    const name = relative(workspace, file);
    const text = textOf(file);
    for (const [key, value] of file.endsWith("/auth.json") ? loginsIn(text) : credentialsIn(text)) {
      // A value such as `${NPM_TOKEN}` only says where the secret is.
      const isReal = isMaskable(value) && !isInOwnName(value) && !/^\$|\$\{|^%\w+%$/.test(value);
      if (EXAMPLE_FILE.test(file) || (key && exempt.test(key))) harmless.add(value);
      else if (isReal) found.set(value, key ? `${key} in ${name}` : name);
    }
  }
  return new Map([...found].filter(([value]) => !harmless.has(value)));
}

function credentialFiles(folder: string, depth: number): string[] {
  return entriesOf(folder).flatMap((entry) => {
    const path = `${folder}/${entry.name}`;
    if (!entry.isDirectory()) return CREDENTIAL_FILE.test(path) ? [path] : [];
    return depth > 0 && !NOT_SEARCHED.test(entry.name) ? credentialFiles(path, depth - 1) : [];
  });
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

/** Each section gives a host its token, or its user name and password. */
function loginsIn(text: string): [key: string, value: string][] {
  const sections = Object.entries(orUndefined<object>(() => JSON.parse(text)) ?? {});
  return sections
    .filter(([key]) => COMPOSER_LOGINS.test(key))
    .flatMap(([key, hosts]) =>
      Object.values(hosts ?? {})
        .flatMap((login) =>
          typeof login === "string" ? login : jsonSecrets(JSON.stringify(login)),
        )
        .map((value): [string, string] => [key, value]),
    );
}
