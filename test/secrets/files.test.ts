import { expect, test } from "vitest";
import { secretsInFiles } from "../../src/secrets/files.js";
import { folder } from "../support/project.js";

const S = "fake-0123456789";
const found = (files, unmask = []) => {
  const { dir } = folder(files);
  return secretsInFiles({ root: dir, workspace: dir, home: undefined }, unmask);
};

test.each([
  [".npmrc", `always-auth=true\n//registry.example/:_authToken=${S}\n`],
  ["packages/api/.npmrc", `\ufeff_password = "${S}"\r\n`],
  [".yarnrc.yml", `npmScopes:\n  acme:\n    npmAuthToken: "${S}"\n`],
  [".netrc", `machine example.com login ci password ${S}\n`],
  [".pypirc", `[pypi]\nusername = __token__\npassword = ${S}\n`],
  ["pip.conf", `[global]\nindex-url = https://ci:${S}@example.com/simple\n`],
  [".git-credentials", `https://ci:${S}@example.com\n`],
  [".docker/config.json", `{"auths":{"example.com":{"auth":"${S}"}}}`],
  ["gha-creds-1a2b.json", `{"type":"service_account","private_key":"${S}"}`],
  [".cargo/credentials.toml", `[registry]\ntoken = "${S}"\n`],
  [".m2/settings.xml", `<server><username>deployer1</username><password>${S}</password></server>`],
  ["NuGet.Config", `<add key="ClearTextPassword" value="${S}" />`],
  ["gradle.properties", `org.gradle.jvmargs=-Xmx2048m\nrepoPassword=${S}\n`],
  [".bundle/config", `BUNDLE_PATH: "vendor/bundle"\nBUNDLE_GEMS__EXAMPLE__COM: "ci:${S}"\n`],
  [".env", `PORT=30001234\nexport API_KEY='${S}' # ours\nNEXT_PUBLIC_MAP_KEY=pk-0123456789\n`],
  [".envrc", `export API_TOKEN=${S}\nexport OTHER_TOKEN="$(pass show other)"\n`],
  ["auth.json", `{"github-oauth":{"github.com":"${S}"}}`],
  ["auth.json", `{"http-basic":{"repo.example":{"username":"deployer1","password":"${S}"}}}`],
  [".env.local", `DATABASE_URL=postgres://app:${S}@db/app\n`],
])("%s gives its secret and nothing else", (name, text) => {
  expect([...found({ [name]: text }).keys()]).toEqual([S]);
});

test("a reference, an example and an unmasked name are no secrets", () => {
  const files = {
    ".npmrc": "//registry.example/:_authToken=${NPM_TOKEN}\n",
    ".env.example": "API_KEY=your-key-here\n",
    ".env": "API_KEY=your-key-here\n",
    ".env.test": `DATABASE_URL=postgres://app:test-pw-123@db/app\nJWT_SECRET=${S}\n`,
  };
  expect([...found(files, ["DATABASE_*"])]).toEqual([[S, "JWT_SECRET in .env.test"]]);
});

test("the texts of a login page and a test's fixtures are no secrets", () => {
  const files = {
    "locales/en/auth.json": '{"password":"Enter your password","login":{"token":"Your code:"}}',
    "test/fixtures/.npmrc": `_authToken=${S}\n`,
  };
  expect([...found(files)]).toEqual([]);
});

test("the last package of a large monorepo is searched too", () => {
  const others = Array.from({ length: 400 }, (_, at) => [`apps/app${at}/a.js`, ""]);
  const files = { ...Object.fromEntries(others), "packages/@acme/z/.env": `API_KEY=${S}\n` };
  expect([...found(files).keys()]).toEqual([S]);
});
