import { expect, test } from "vitest";
import { lines, notDecided, under } from "../support.js";

const denying = (...run) =>
  under({ allow: [{ run: "*" }, { read: "**" }], deny: [{ run, stop: true }] });

test("a deny of a subcommand leaves the same word alone where it is data", async () => {
  const { run } = await denying("git push", "npm install", "pip install");
  const data = lines`
    git grep push
    git --no-pager -C src log --grep push
    git stash push
    git add $(ls)
    npm ls install
    npm test -- -t add
    npm run test -- -t add
    npm ci
    pip show install`;
  expect(notDecided("allow", run, data)).toEqual([]);
  const subcommands = lines`
    git -C grep push
    git --namespace log push
    git --unknown log push
    git subtree push
    git config alias.p push
    git rebase -x 'git push'
    npm --registry ls install`;
  expect(notDecided("deny", run, subcommands)).toEqual([]);
});

test("a deny of any other word still holds wherever the word stands", async () => {
  const { run } = await denying("git main", "npm --tag test", "npm test");
  const commands = ["git push origin main", "npm publish --tag test", "npm run test"];
  expect(notDecided("deny", run, commands)).toEqual([]);
});

test.each([
  ["git push --force", ["git push -f", "git push -uf a b", "git push a +main"], ["git push -u"]],
  ["git push -f", ["git push --force"], ["git push --force-with-lease", "git add -f push"]],
  ["git push", ["git send-pack x"], []],
  ["git commit --no-verify", ["git commit -n"], ["git log -n 1 commit"]],
  ["git branch -D", ["git branch --delete --force a", "git branch -df a"], ["git branch -d a"]],
  ["rm -rf", ["rm -Rf a", "rm --recursive --force a", "rm -f -R a"], ["rm -R a", "rm -f a"]],
  ["rm -rf*", ["rm -fr a", "rm -r -f a"], ["rm -r a"]],
  ["node scripts/deploy.js", ["node ./scripts/deploy.js"], ["node deploy.js"]],
  ["node ./deploy.js", ["node deploy.js"], ["node a/deploy.js"]],
  ["./deploy.sh", ["bash -eo pipefail deploy.sh", ". ./deploy.sh"], ["sh lint.sh deploy.sh"]],
  ["python manage.py flush", ["python3 ./manage.py flush"], ["python3 manage.py test"]],
  ["npm install", ["npm i", "npm add x", "npm --loglevel warn i", "npm -w a i"], ["npm info x"]],
  ["npm i -g", ["npm install --global x"], ["npm install x"]],
  ["pip install", ["pip3 install x", "python -m pip -q install x", "pip3.12 install"], []],
  ["pip3 install --upgrade", ["pip install -U x"], ["pip install x"]],
])("a deny of %s knows its other names", async (rule, denied, allowed) => {
  const { run } = await denying(rule);
  expect(denied.filter((command) => !run(command).stop)).toEqual([]);
  expect(notDecided("allow", run, allowed)).toEqual([]);
});

test("a denial names an allowed command that does the same", async () => {
  const { run } = await under({
    allow: [{ run: ["pnpm test", "uv run pytest", "npx tsc"] }, { run: "npm ci", exact: true }],
    deny: [{ run: "npx tsc --watch" }],
  });
  const named = (command) => /`([^`]*)` is allowed/.exec(run(command).reason)?.[1];
  expect(named("npm t -- -u")).toBe("pnpm test -- -u");
  expect(named("python3 -m pytest -x")).toBe("uv run pytest -x");
  expect(named("yarn tsc")).toBe("npx tsc");
  expect(named("npm ci --silent")).toBe("npm ci");
  expect(["npm install", "make test", "yarn tsc --watch"].filter(named)).toEqual([]);
  const preset = await under({ extends: ["node"] });
  expect(preset.run("npm run deploy").reason).toMatch(/no run rule allows it\.$/);
});

test("a deny with a list in braces stops each command, unless the braces are quoted", async () => {
  const { run } = await denying("git {push, commit}", "{npm,yarn} {login,publish}", "jq '{a,b}'");
  const stopped = ["git push", "git commit -m x", "yarn login", "npm publish", "jq '{a,b}'"];
  expect(notDecided("deny", run, stopped)).toEqual([]);
  expect(notDecided("allow", run, ["git status", "jq a", "npm test"])).toEqual([]);
  await expect(denying("{a,b}".repeat(40))).rejects.toThrow("more than 1000 commands");
});

test.each([
  ["git tag, git commit", ["git tag v1", "git commit"], ["git log"]],
  ["git tag\n      git commit", ["git tag v1", "git commit"], ["git log"]],
  ["sort -t, -k2", ["sort -t, -k2"], ["sort -t:"]],
  ["cut -d , x", ["cut -d , x"], ["cut -d :"]],
  ["curl,wget", ["curl x", "wget x"], ["ls"]],
  ["rm $HOME/keys", ["rm ~/keys", "rm $HOME/keys"], ["rm keys"]],
  ["git push\n      --force", ["git push --force"], ["git push"]],
  ["ruff --ignore=a,ls", ["ruff --ignore=a,ls"], ["ls", "ruff --ignore=a"]],
  ["echo 'a, ls'", ["echo 'a, ls'"], ["ls"]],
])("a deny of %j stops all that it may mean", async (written, stopped, allowed) => {
  const { run } = await under(`version: 1\nallow: [run: "*"]\ndeny:\n  - run:\n      ${written}\n`);
  expect(notDecided("deny", run, stopped)).toEqual([]);
  expect(notDecided("allow", run, allowed)).toEqual([]);
});
