import { describe, expect, test } from "vitest";
import { lines, notDecided, under } from "../support.js";

const files = { "src/a.ts": "", "sub/b.txt": "", "README.md": "" };

test("the git-commit preset makes branches, and throws no work away", async () => {
  const { run } = await under({ extends: ["git-commit"] });
  const making = ["git checkout -b fix", "git switch -c fix main", "git branch fix"];
  const losing = lines`
    git checkout -b fix -f
    git switch -c fix --force
    git switch -c fix --discard-changes
    git branch -D main`;
  expect(notDecided("allow", run, making)).toEqual([]);
  expect(notDecided("deny", run, losing)).toEqual([]);
});

test("a rule for any value of a variable covers one that is computed", async () => {
  const { run } = await under({
    allow: [{ run: ["pytest", "PYTHONPATH=*", "SEED=* make", "OUT=build/* make"] }],
  });
  const any = lines`
    PYTHONPATH=$PWD:$PYTHONPATH pytest
    PYTHONPATH=../lib pytest
    env PYTHONPATH="$PWD" pytest
    SEED=$RANDOM make`;
  const others = ["OUT=build/$x make", "OUT=build/../x make", "env SEED=$x make", "SEEDS=$x make"];
  expect(notDecided("allow", run, any)).toEqual([]);
  expect(notDecided("deny", run, others)).toEqual([]);
});

test("a deny holds for the commands that git itself starts", async () => {
  const { run } = await under({ allow: [{ run: "*" }], deny: [{ run: ["git push", "curl"] }] });
  const commands = lines`
    git rebase -x 'git push' HEAD~1
    git rebase --exec='curl x' HEAD~1
    git bisect run curl x
    git submodule foreach 'git push'
    /usr/lib/git-core/git-push`;
  expect(notDecided("deny", run, commands)).toEqual([]);
  expect(run("git rebase origin/curl").decision).toBe("allow");
});

describe("an allow", () => {
  const policy = { allow: [{ run: ["npm test", "cd", "git status", "head", "git log"] }] };

  test("covers the everyday ways to write its command", async () => {
    const { run } = await under(policy, { files });
    const commands = lines`
      cd sub && git status | head -5
      npm test 2>&1
      npm test 2>/dev/null
      npm test &>/dev/null </dev/null
      npm test >&2
      CI=1 npm test
      FORCE_COLOR=0 NO_COLOR=1 npm test -- --grep "a b"
      export CI=true; npm test
      timeout 60 npm test
      timeout -k 5 60s nice -n 10 env CI=1 npm test
      time npm test
      bash -c 'npm test'
      sh -ec "cd sub; npm test"
      "npm" te\st
      (cd sub; npm test) && { npm test; }
      if npm test; then git status; else git log; fi
      for name in a b; do npm test -- "$name"; done
      npm test -- "$(git status)" # and a comment
      [[ -f a && $? -eq 0 ]] && npm test`;
    expect(notDecided("allow", run, commands)).toEqual([]);
  });

  test.each([
    ["PATH=./bin npm test", "setting PATH"],
    ["NODE_OPTIONS=--require=./x npm test", "setting NODE_OPTIONS"],
    ["env LD_PRELOAD=x.so npm test", "setting LD_PRELOAD"],
    ["PATH=./bin timeout 5 npm test", "setting PATH"],
    ["PATH=./bin bash -c 'npm test'", "setting PATH"],
    ["PATH=./bin; npm test", "setting PATH"],
    ["for PATH in bin; do npm test; done", "setting PATH"],
    ["export PATH=./bin; npm test", "`export PATH=./bin` is denied"],
    ["npm_config_script_shell=x; npm test", "setting npm_config_script_shell"],
    ["./npm test", "`./npm test` is denied: no run rule"],
    ["./timeout 5 npm test", "`./timeout 5 npm test` is denied"],
    ["npm testx", "`npm testx` is denied: no run rule"],
    ["npm --prefix x test", "no run rule"],
    ["sudo npm test", "no run rule"],
  ])("does not cover %s", async (command, cause) => {
    const { run } = await under(policy);
    expect(run(command)).toMatchObject({
      decision: "deny",
      reason: expect.stringContaining(cause),
    });
  });

  test("does not cover a second command, wherever it stands", async () => {
    const { run } = await under(policy);
    const commands = lines`
      git log; touch m
      git log && touch m
      git log || touch m
      git log\ntouch m
      git log & touch m
      git log |& touch m
      git log $(touch m)
      git log "\`touch m\`"
      git log <(touch m)
      git log $\{x:-$(touch m)}
      git log {a,$(touch m)}
      git log [$(touch m)]
      git log <<< $(touch m)
      git log <<EOF\n$(touch m)\nEOF
      git log > >(touch m)
      x=$(touch m) git log
      [[ $(touch m) ]]
      case $(touch m) in *) git log;; esac
      case a in $(touch m)) git log;; esac
      while touch m; do git log; done
      for x in $(touch m); do git log; done
      timeout 5 touch m
      git log | xargs touch m
      bash -c 'git log; touch m'
      command touch m
      exec touch m`;
    for (const command of commands) expect(run(command).reason, command).toContain("`touch m");
  });

  test("has wildcards inside a word, and `exact`", async () => {
    const { run } = await under({
      allow: [
        { run: ["npm run test:*", "pytest tests/*", "say '*' \"a b\""] },
        { run: "npm ci", exact: true },
      ],
    });
    const allowed = [
      "npm run test:unit -- x",
      "pytest tests/a/b.py",
      "pytest tests/*.py",
      "npm ci",
    ];
    expect(notDecided("allow", run, [...allowed, "say '*' 'a b'"])).toEqual([]);
    const denied = ["npm run test", "npm ci x", "npm ci $x", "pytest tests/../x", "npm run $x"];
    expect(notDecided("deny", run, [...denied, "say x 'a b'", "say * 'a b'"])).toEqual([]);
  });

  test("may name a variable or a wrapper", async () => {
    const { run } = await under({
      allow: [{ run: ["A=1 make", "PYTHONPATH=*", "pytest", "timeout 60 ./e2e", "env", "xargs"] }],
    });
    const allowed = ["A=1 make", "PYTHONPATH=src pytest", "timeout 60 ./e2e", "env"];
    expect(notDecided("allow", run, allowed)).toEqual([]);
    const denied = [
      "make",
      "A=2 make",
      "A=1 B=1 make",
      "A=1 pytest",
      "./e2e",
      "env rm",
      "xargs rm",
    ];
    expect(notDecided("deny", run, denied)).toEqual([]);
  });

  test("of a script means the one at that path from the workspace", async () => {
    const { run } = await under({ allow: [{ run: ["cd", "./gradlew", "sub/check"] }] }, { files });
    const allowed = ["./gradlew test", "./sub/check", "cd sub && ./check", "cd sub && ../gradlew"];
    expect(notDecided("allow", run, allowed)).toEqual([]);
    expect(notDecided("deny", run, ["cd src && ./gradlew", "gradlew", "cd $x; ./gradlew"])).toEqual(
      [],
    );
  });
});

describe("a deny", () => {
  const deny = [{ run: ["git push", "rm -rf", "git commit --no-verify", "pip install"] }];

  test("holds however the command is written", async () => {
    const { run } = await under({ allow: [{ run: "*" }, { read: "**" }], deny });
    const commands = lines`
      git push
      git -C . push
      /usr/bin/git push
      env git push
      /usr/bin/env -i A=1 git push
      bash -c "git push"
      /bin/sh -c 'timeout 5 git "pu"sh'
      bash <<'EOF'\ngit push\nEOF
      sudo -u ci git push
      watch 'git push'
      git {push,origin}
      git $'\x70ush'
      git pus[h]
      git $x
      git "$(echo push)"
      echo push | xargs git
      echo 'git push' | bash
      find . -exec git push \;
      for x in push; do git $x; done
      git -c alias.p=push p
      eval 'git push'
      $git push
      sudo $git push
      rm -fr x
      rm -r -v -f x
      git commit --no-verif
      python3 -m pip install x`;
    expect(notDecided("deny", run, commands)).toEqual([]);
  });

  test("leaves other commands alone", async () => {
    const { run } = await under({ allow: [{ run: ["git", "rm", "echo"] }], deny });
    const commands = lines`
      git commit -m "git push"
      git commit -m "$(cat <<'EOF'\nDo not \`git push\` $(yet)\nEOF\n)"
      git commit -m "Fix $name"
      git add src/*.ts
      echo git push
      rm -r x`;
    expect(notDecided("allow", run, commands)).toEqual([]);
  });

  test("names its line and reason, and may stop the run", async () => {
    const { run, project } = await under(`version: 1
allow:
  - run: git
deny:
  - run: git
    except: [git status, git push]
  - run: git push
    reason: A later job pushes.
    stop: true
`);
    expect(run("touch m; git push")).toEqual({
      decision: "deny",
      reason: expect.stringMatching(/^`git push` is denied .*ci.yaml:7\). A later job pushes./),
      rule: { source: project.path("ci.yaml"), line: 7 },
      suggestion: null,
      stop: true,
    });
    expect(run("git status")).toMatchObject({ decision: "allow", rule: { line: 3 } });
    expect(run("git gc")).toMatchObject({ decision: "deny", rule: { line: 5 } });
    expect(run("git gc").stop).toBeUndefined();
    expect(run("git $x").stop).toBeUndefined();
  });
});

describe("syntax whose effect cannot be read", () => {
  const commands = lines`
    $cmd
    "$(echo ls)"
    {ls,-l}
    l?
    eval ls
    f() { ls; }; f
    coproc ls
    trap ls EXIT
    alias ls=x
    bash -c "$x"
    echo ls | sh
    source <(echo ls)
    env -S 'ls -l'
    xargs -a f ls
    echo $((x))
    echo $[x]
    ((x))
    for ((;x;)); do ls; done
    echo $\{x@P}
    echo $\{!x}
    echo $\{x[y]}
    echo $\{x:y}
    echo $\{PATH:=x}
    x[y]=1
    RANDOM=$x
    printf -v 'y[$(a)]' x
    printf %n PATH
    read 'y[$(a)]'
    declare -i x=y
    [[ -v x ]]
    [[ x -eq 1 ]]
    [ -v 'y[$(a)]' ]
    [ $x ]
    set -k
    echo x 1<f >/dev/stdout
    echo x >&"$y"
    for x in a; do x=b; ls $x; done`;
  const named = "ls echo eval f trap alias bash sh source env xargs printf read declare [ set";

  test("is denied, with a plainer way to say it", async () => {
    const { run } = await under({ allow: [{ run: named.split(" ") }] });
    for (const command of commands) {
      expect(run(command).reason, command).toMatch(/its effect cannot be read\. [A-Z]/);
    }
  });

  test('is allowed under `run: "*"`, unless it could hide a denied command', async () => {
    const allow = [{ run: "*" }, { read: "**" }];
    const open = await under({ allow, deny: [{ write: "x" }] });
    expect(notDecided("allow", open.run, commands)).toEqual([]);
    const guarded = await under({ allow, deny: [{ run: "git push" }] });
    expect(notDecided("deny", guarded.run, commands)).toEqual([]);
  });

  test.each([
    ["echo 'a", "does not parse"],
    ["echo $(if)", "does not parse"],
    ["echo (", "does not parse"],
    ["ls; echo \\\n ( > a | ls", "does not parse"],
    ["ls `echo (`", "does not parse"],
    ["ls; bash -c 'echo (; ls'", "does not parse"],
    ["bash -c 'echo |'", "does not parse"],
    ["echo a\0b", "NUL"],
    [`echo ${"$(echo ".repeat(40)}${")".repeat(40)}`, "nests deeper than 32"],
    [`${"( ".repeat(20_000)}ls${" )".repeat(20_000)}`, /nests deeper|does not parse/],
    [`echo ${"${x:-".repeat(20_000)}${"}".repeat(20_000)}`, /nests deeper|does not parse/],
    [`${"env ".repeat(20_000)}ls`, "nests deeper than 32"],
    [`${"for a in {1..99}; do ".repeat(5)}ls${"; done".repeat(5)}`, "more than 5000 parts"],
    [`echo ${"x".repeat(300_000)}`, "longer than 262144"],
  ])("a line that cannot be judged is a denial (%#)", async (command, cause) => {
    const { run } = await under({ allow: [{ run: "*" }] });
    expect(run(command)).toMatchObject({ decision: "deny", reason: expect.stringMatching(cause) });
  });
});

describe("a redirect", () => {
  const policy = {
    allow: [{ run: ["cat", "echo", "cd", "mkdir", "true", "break"] }, { write: "src/**" }],
  };

  test("is judged where the shell will be", async () => {
    const { run } = await under(policy, { files });
    const allowed = lines`
      cat > src/a.txt <<'EOF'\n\`touch m\` $(touch m)\nEOF
      cd src && echo x >> a.txt
      cd src; echo x > a.txt
      mkdir src/new && cd src/new && echo x > ../a.txt
      (cd sub); echo x > src/a.txt
      cd sub | true; echo x > src/a.txt
      for n in a b; do echo x > src/$n.txt; done
      cat < src/a.ts`;
    expect(notDecided("allow", run, allowed)).toEqual([]);
    const denied = lines`
      cat > src/a.txt <<EOF\n\`touch m\`\nEOF
      cd sub && echo x > src/a.txt
      cd src/missing; echo x > a.txt
      cd src/missing || echo x > a.txt
      cd src < src/missing; echo x > a.txt
      true || cd src; echo x > a.txt
      (cd src); echo x > a.txt
      cd src & echo x > a.txt
      env cd src; echo x > a.txt
      cd "$d" && echo x > src/a.txt
      cd src; while true; do echo x > a.txt; cd ..; done
      cd src; for n in a; do cd ..; break; cd src; done; echo x > a.txt
      for _ in src/a; do true b; echo x > $_; done
      echo x > src/-o
      echo x 63< src/a.ts > /dev/fd/63
      echo x > src/../a.txt
      echo x > "src/$name"
      echo x >& a.txt
      echo x <> a.txt
      { echo x; } > a.txt
      > a.txt
      echo x > ~/a.txt
      echo x > /dev/tcp/example.com/80
      cat < README.md`;
    expect(notDecided("deny", run, denied)).toEqual([]);
  });

  test("that is denied is named, with the rule that would allow it", async () => {
    const { run } = await under({ allow: [{ run: "echo" }] });
    expect(run("echo x > out.txt")).toEqual({
      decision: "deny",
      reason: "The redirect `> out.txt`: Writing `out.txt` is denied: no write rule allows it.",
      rule: null,
      suggestion: "- write: out.txt",
    });
  });

  test("to /tmp needs no rule while that is the sandbox's own", async () => {
    let sandboxed = true;
    const { run, project } = await under(policy, { sandboxed: () => sandboxed });
    expect(run("echo x > /tmp/log; cat /tmp/log").decision).toBe("allow");
    const others = [`echo x > ${project.path("a")}`, "echo x > /tmp/../etc/a", "echo x > ../a"];
    expect(notDecided("deny", run, others)).toEqual([]);
    sandboxed = false;
    expect(run("echo x > /tmp/log").decision).toBe("deny");
  });
});
