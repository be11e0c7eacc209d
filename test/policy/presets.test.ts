import { symlinkSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { describePolicy } from "../../src/policy/describe.js";
import { offersTool } from "../../src/policy/offer.js";
import { lines, notDecided, under } from "./support.js";

const sandboxed = () => true;

describe("sandboxed", () => {
  const policy = {
    extends: ["sandboxed"],
    allow: [{ write: "src" }],
    deny: [{ read: "/etc/ssl" }],
  };

  test("allows any command, and leaves what is outside the workspace to the sandbox", async () => {
    const { run, policy: loaded } = await under(policy, { sandboxed });
    expect(loaded.settings).toMatchObject({ sandbox: "required", network: [] });
    const allowed = lines`
      rm src/a.js && node -e 'console.log(1)'
      n=0; while [[ $n -lt 3 ]]; do n=$((n+1)); done
      cat /etc/os-release; ls ~/.cache /usr/bin
      echo x > ~/.toolrc`;
    expect(notDecided("allow", run, allowed)).toEqual([]);
    const denied = ["cat .env", "cat /etc/ssl/key", "echo > package.json", "echo > .git/hooks/x"];
    expect(notDecided("deny", run, denied)).toEqual([]);
    expect(run("npm test > log").reason).toContain("A file in /tmp needs none.");
  });

  test("does so only while there is a sandbox", async () => {
    const { run } = await under(policy);
    expect(notDecided("deny", run, ["cat /etc/os-release", "echo x > ~/.toolrc"])).toEqual([]);
  });

  test("lets a search cross the masked files under Landlock, but none that it denies", async () => {
    const files = { ".env": "", "keys/a": "" };
    const search = async (deny) => {
      const { run } = await under({ ...policy, deny }, { files, confined: () => true });
      return run("grep -r x . /etc/os-release").decision;
    };
    expect([await search([]), await search([{ read: "keys" }])]).toEqual(["allow", "deny"]);
  });

  test('opens .git to a mixed call, which `run: "*"` does not', async () => {
    const mixed = "npm test && git commit -am x";
    const { run } = await under(policy, { sandboxed });
    expect([run(mixed).grants.gitWrite, run("git log").grants.gitWrite]).toEqual([true, false]);
    const planning = await under(policy, { sandboxed, planMode: () => true });
    const open = await under({ allow: [{ run: "*" }] }, { sandboxed });
    expect([planning, open].map((each) => each.run(mixed).grants.gitWrite)).toEqual([false, false]);
  });

  test("gives the file tools the sandbox's /tmp, and every policy the logs", async () => {
    const areas = { "/tmp/x": "tmp", "/tmp/logs/1": "logs" };
    const locate = (path) => areas[path] && { area: areas[path] };
    const decided = async (preset) => {
      const { read, write } = await under({ extends: [preset] }, { sandboxed, locate });
      const paths = ["/tmp/x", "/tmp/logs/1", "/tmp/the-runners"];
      return paths.map((path) => `${read(path).decision} ${write(path).decision}`);
    };
    expect(await decided("sandboxed")).toEqual(["allow allow", "allow deny", "deny deny"]);
    expect(await decided("node")).toEqual(["deny deny", "allow deny", "deny deny"]);
  });
});

describe("files", () => {
  const files = {
    "src/a.js": "",
    "src/lib/b.js": "",
    "src/conf/.env": "",
    "src/gen/c.js": "",
    "docs/guide/a.md": "",
    "README.md": "",
  };
  const policy = {
    extends: ["files"],
    allow: [{ write: ["src", "docs/**/*.md"] }],
    deny: [{ write: "src/gen" }],
  };

  test("allows what the read and write rules allow", async () => {
    const { run } = await under(policy, { files, sandboxed });
    const commands = lines`
      rm -f src/a.js src/lib/*.js
      rm -rf src/lib docs/guide
      cd src && rm -- a.js
      mkdir -p src/x docs/new && mv src/a.js src/x/ && rmdir docs/new
      cp README.md docs
      cp -r src/lib src/copy
      cp src/a.js /tmp/a.js && mv /tmp/a.js src/a.js
      touch src/new.js; chmod +x src/a.js; chmod -x src/a.js; chmod -R 644 src/lib
      echo x | tee -a src/a.js /tmp/log
      sed -i -e 's/a/b/' -e 1d src/a.js
      sed -Ei 's/a/b/g' src/*.js
      git restore --source=HEAD --staged src/a.js
      git rm -r src/lib && git mv src/a.js src/b.js`;
    expect(notDecided("allow", run, commands)).toEqual([]);
  });

  test("denies the rest, and whatever hides a file", async () => {
    const { run, project } = await under(policy, { files, sandboxed });
    symlinkSync("../README.md", project.path("src/link"));
    const commands = lines`
      rm README.md
      rm -rf src
      rm -rf src/gen
      rm -rf .
      rm -rf node_modules
      rm src/../README.md
      rm $file
      cd $dir && rm a.js
      ls | xargs rm
      mv README.md src
      mv src/a.js .
      mv src/a.js docs
      mv src/conf src/open
      mv src/lib docs/lib
      cp src/conf/.env src/x
      cp -r src/conf /tmp/conf
      cp -t . src/a.js
      cp -s README.md src/x
      cp src/a.js src/link
      mkdir build
      mkdir src/gen/x
      touch -r src/conf/.env src/a.js
      tee README.md
      tee ci.yaml
      chmod u+s src/a.js
      chmod 600 README.md
      sed -i s/a/b/ README.md
      sed -i 'w README.md' src/a.js
      sed -i.bak s/a/b/ src/a.js
      sed -iep src/a.js src/a.js
      git restore .
      git restore 'src/*'
      git restore :/README.md
      git restore --pathspec-from-file=src/a.js
      git -C docs restore src/a.js`;
    expect(notDecided("deny", run, commands)).toEqual([]);
    expect(run("rm README.md").suggestion).toBe("- write: README.md");
  });

  test("takes nothing from a rule of the policy's own", async () => {
    const { run } = await under({ ...policy, allow: [{ run: "rm" }] }, { files });
    expect(run("rm -rf node_modules").decision).toBe("allow");
  });
});

test("unconfined allows everything but a change to the policy", async () => {
  const { run, write, canUse, policy } = await under({ extends: ["unconfined"] });
  expect(policy.settings).toMatchObject({ sandbox: "off", env: ["*"] });
  expect(notDecided("allow", run, ["cat .env /etc/hosts", "grep -r x . > /var/x"])).toEqual([]);
  expect(notDecided("allow", write, ["/etc/x", ".github/workflows/a.yml", ".git/x"])).toEqual([]);
  expect(canUse("WebFetch", { url: "https://example.com" }).decision).toBe("allow");
  expect([offersTool(policy, "Agent"), write("ci.yaml").decision]).toEqual([true, "deny"]);
});

test("protect-ci denies what steers CI or an agent, and no more", async () => {
  const { write, read, policy } = await under({
    extends: ["protect-ci"],
    allow: [{ write: "**" }],
    unprotect: [".github/workflows/**"],
  });
  const steering = lines`
    .github/workflows/ci.yml
    .github/actions/setup/action.yml
    .gitlab-ci.yml
    .circleci/config.yml
    .teamcity/settings.kts
    .semaphore/semaphore.yml
    appveyor.yml
    .cirrus.yml
    cloudbuild.yaml
    buildspec.yml
    Jenkinsfile
    ci/Jenkinsfile
    web/.husky/pre-commit
    CODEOWNERS
    .github/CODEOWNERS
    docs/CODEOWNERS
    .husky/pre-commit
    .pre-commit-config.yaml
    AGENTS.md
    src/api/CLAUDE.md
    CLAUDE.local.md
    .claude/settings.json
    packages/a/.agents/skills/x/SKILL.md
    .mcp.json`;
  expect(notDecided("deny", write, steering)).toEqual([]);
  expect(notDecided("allow", read, steering)).toEqual([]);
  const others = [
    "README.md",
    "src/agents.ts",
    ".github/ISSUE_TEMPLATE/bug.md",
    "src/codeowners/a",
  ];
  expect(notDecided("allow", write, others)).toEqual([]);
  expect(describePolicy(policy).length).toBeLessThan(400);
});

describe("a language preset", () => {
  test.each([
    [
      "node",
      lines`
        npm t
        npm run -s test
        npm -w api run-script build
        pnpm --filter=api -r test:unit
        pnpm exec vitest run
        yarn workspace api lint
        yarn tsc -p .
        bun run test
        npx --no-install tsc
        npm exec -- eslint .
        ./node_modules/.bin/vitest
        NODE_OPTIONS=--experimental-vm-modules npx jest`,
      lines`
        yarn
        yarn -s
        pnpm -r install
        pnpm --filter test publish
        pnpm exec cowsay
        pnpm dlx vitest
        npx build
        npx -p evil tsc
        npm --script-shell=x test
        uv run npm test
        NODE_OPTIONS=--require=x ls`,
    ],
    [
      "python",
      lines`
        uv run python -m pytest
        uv run --frozen --extra dev pytest
        .venv/bin/pytest
        venv/bin/python3.12 -u -m unittest
        . venv/bin/activate && python -m isort .
        python -m pip list`,
      ["uv run --with x pytest", "uv run x.py", "python -m pip install x", "source x", "npm t"],
    ],
    ["rust", ["cargo -q test", "cargo +nightly --offline t"], ["cargo -q publish", "cargo r"]],
    ["go", ["go -C api test ./..."], ["go -C test run ."]],
    [
      "java",
      ["./mvnw -q -pl core clean test", "./gradlew --offline :app:test"],
      ["./mvnw -q test deploy", "./gradlew -q test publish"],
    ],
    ["deno", ["deno test -A", "deno task lint"], ["deno run x.ts", "deno publish"]],
    ["dotnet", ["dotnet test", "dotnet format"], ["dotnet run", "dotnet nuget push a"]],
    ["cmake", ["cmake --build build", "ctest --test-dir build"], ["cmake -E rm a"]],
    ["ruby", ["bundle exec rspec", "bin/rails test"], ["bundle exec ruby x.rb", "bin/setup"]],
  ])("%s takes other spellings, and no other action", async (preset, allowed, denied) => {
    const { run } = await under({ extends: [preset] });
    expect(notDecided("allow", run, allowed)).toEqual([]);
    expect(notDecided("deny", run, denied)).toEqual([]);
  });

  test("has no spelling that gets round a deny, or widens a rule of the policy's own", async () => {
    const { run } = await under({
      extends: ["node"],
      allow: [{ run: ["npm run deploy", "npm ci"] }],
      deny: [{ run: ["npx prettier", "yarn"] }],
    });
    const denied = ["pnpm exec prettier .", "yarn t", "pnpm deploy", "NODE_OPTIONS=x npm ci"];
    expect(notDecided("deny", run, denied)).toEqual([]);
    expect(run("pnpm -r test").decision).toBe("allow");
  });
});
