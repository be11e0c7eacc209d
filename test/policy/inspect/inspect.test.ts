import { symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { GIT_LOOKS } from "../../../src/policy/inspect/git.js";
import { PROGRAMS } from "../../../src/policy/inspect/programs.js";
import { lines, notDecided, under } from "../support.js";

const files = {
  ".env": "KEY=1",
  ".env.example": "",
  ".git/config": "",
  "README.md": "",
  "src/a.ts": "",
  "src/b.ts": "",
  "app/[id]/page.tsx": "",
};
const inspect = { extends: ["inspect"] };

const WRITES_OR_RUNS = lines`
  find . -delete
  find . -fprintf out %p
  sort -o f README.md
  sort -nro f README.md
  sort --out=f README.md
  sort --compress-prog=x README.md
  sort README.md -o f
  sed -n -i p README.md
  sed -ni.bak p README.md
  sed --in p README.md
  sed -n 'w out' README.md
  sed -n -e p -e '1e touch m' README.md
  sed -n --expr='1W out' README.md
  sed 's/a/b/w out' README.md
  sed 's/a/touch m/e' README.md
  sed -n '1r .env' README.md
  sed -n 's/[/]/p;s/w out/' README.md
  sed -n -f src/a.ts README.md
  awk 'BEGIN { system("touch m") }'
  awk '{ print > "out" }' README.md
  awk '{ print | "sh" }' README.md
  awk 'BEGIN { getline x < ".env" }'
  awk '{ print "a;" > "out" }' README.md
  awk '{ print /;/ > "out" }' README.md
  awk '{ print 1, # ;\n 2 > "out" }' README.md
  awk '{ print 1; printf("}") | "sh" }' README.md
  awk 'BEGIN { f = "sys" "tem"; @f("touch m") }'
  awk -f src/a.ts README.md
  date -us tomorrow
  date 01010000
  date -Id --set=tomorrow
  file -C -m src/a.ts
  git branch --merged main -d old
  git diff-tree --output=f HEAD
  uniq README.md out
  uniq src/*.ts
  rg --pre ./x a src
  tree -o out
  jq -n 'import "a" as $a; $a'
  git diff --output=f
  git log --outp f
  git diff --ext-diff
  git grep -Ovim a
  git -c core.pager=x log
  git --git-dir=src log
  git branch new
  git branch -D main
  git tag v1
  git diff $x
  GIT_EXTERNAL_DIFF=x git diff`;

test("the preset allows everyday looking, which may run in parallel", async () => {
  const { run } = await under(inspect, { files });
  const commands = lines`
    ls -la
    ls src/*.ts | wc -l
    cat README.md src/{a,b}.ts .env.example app/[id]/page.tsx
    cat *
    nl -ba src/a.ts | sed -n '10,20p'
    sed -n '/def a/,/^$/p;$=' src/a.ts
    sed -E -e 's|a/(b)|\1|g' -e '/^[[:space:]]*#/d' src/a.ts
    sed -n '1,5{/x/!p}' src/a.ts
    grep -rn "/etc/passwd" src
    grep -A 3 -e .env README.md
    grep -rn KEY . --include='*.ts'
    rg KEY
    rg -g '*.ts' KEY
    find . -name '*.ts' -not -path './node_modules/*' | sort -t/ -k2 | uniq -c | head -n 5
    find src -name '*.ts' | xargs grep -l x
    find src -type f -exec wc -l {} +
    find . -name '*.ts' 2>/dev/null | xargs grep -l x
    find . -type f -name '*.ts' -exec grep -l x {} +
    find . -name '*.ts' | grep -v node_modules | sort | head -n 20 | xargs wc -l
    rg -g '*.ts' -g '!node_modules' KEY
    for f in src/*.ts; do echo "$f"; head -3 "$f"; done
    git status --short && git --no-pager diff --stat HEAD~1..HEAD -- src
    git -C src log --oneline -5 --format='%h: %s' -Sfoo
    git show HEAD:README.md
    git diff --text origin/main...HEAD
    git branch --show-current; git branch -a; git tag -l 'v*'
    awk -F: 'NR>=2 || $1 { print $1 }' README.md
    awk '/^@@|^diff/ { print $1 " -> " $2 } NR>5||$3 { exit }' README.md
    sed -E 's/^[^/]*\///' README.md
    git branch --contains HEAD; git tag --points-at HEAD; git diff-tree --name-only -r HEAD
    date +%F; date -d yesterday; file README.md; type node; sleep 1
    jq -r --arg a b '.include' README.md
    cut -d/ -f1 README.md | tr a-z A-Z
    set -euo pipefail; [ -f "$x" ] || echo "no: $?"
    git log | while IFS= read -r line; do printf '%s' "$line"; done
    diff <(sort src/a.ts) src/b.ts 2>/dev/null
    command -v node`;
  expect(notDecided("allow", run, commands)).toEqual([]);
  expect(commands.filter((command) => !run(command).readOnly)).toEqual([]);
});

test("the preset leaves out what writes or runs something", async () => {
  const { run } = await under(inspect, { files });
  const others = ["find . -exec rm {} ;", "sort $x", "ls | xargs sort", "tee out", "/bin/cat a"];
  expect(notDecided("deny", run, [...WRITES_OR_RUNS, ...others])).toEqual([]);
  expect(run("sed -i s/a/b/ src/a.ts")).toMatchObject({
    reason: expect.stringContaining("does not allow it with the option -i"),
    suggestion: "- run: sed -i s/a/b/ src/a.ts\n  exact: true",
  });
});

test.each([
  ["git diff $(git merge-base HEAD main)", "write it out in the next"],
  ["for FILE in src/*.ts; do cat $FILE; done", "if its name is in lower case"],
])("the denial of %s gives a way that is allowed", async (command, way) => {
  const { run } = await under(inspect, { files });
  expect(run(command).reason).toContain(way);
});

test("a rule of the user's own allows those, but not as read-only", async () => {
  const any = await under({ ...inspect, allow: [{ run: "*" }] }, { files });
  expect(notDecided("allow", any.run, WRITES_OR_RUNS)).toEqual([]);
  expect(WRITES_OR_RUNS.filter((command) => any.run(command).readOnly)).toEqual([]);
  const sed = await under({ ...inspect, allow: [{ run: "sed" }] }, { files });
  expect(sed.run("sed -i s/a/b/ src/a.ts")).toMatchObject({ decision: "allow", readOnly: false });
});

test("a file's name cannot become an option", async () => {
  const { run } = await under(inspect, { files: { "-oout": "", a: "" } });
  expect(run("sort *").decision).toBe("deny");
  expect(run("sort ./*").decision).toBe("allow");
});

test("a file's name cannot become two through xargs", async () => {
  const { run } = await under(inspect, { files: { ...files, "src/a .env": "" } });
  expect(run("find src -type f | xargs cat").reason).toContain("may split the name");
  expect(run("find src -type f | xargs -I{} cat {}").reason).toContain("may split the name");
});

test("what xargs gets is known only while nothing else can be in the pipe", async () => {
  const { run } = await under(inspect, { files });
  const commands = lines`
    find src -newer 'a .env b' 2>&1 | xargs cat
    find src -newer 'a .env b' |& xargs cat
    find src | xargs -d x cat
    find src | grep -o '[.].*' | xargs cat
    find src | grep . README.md | xargs cat
    find src | head -c 3 | xargs cat
    find src | sort README.md | xargs cat
    find src | sort < README.md | xargs cat`;
  for (const command of commands) expect(run(command).reason, command).toContain("cannot be told");
});

test.each([[[]], [[{ run: "*" }]]])(
  "operands are judged as reads (also under %j)",
  async (allow) => {
    const { run, project } = await under({ ...inspect, allow }, { files });
    symlinkSync("../.env", project.path("src/link"));
    symlinkSync("/etc", project.path("etc"));
    const commands = lines`
    cat .env
    /bin/cat .env
    cat .e*
    cat .en[v]
    cat .{env,x}
    cat ./src/../.ENV
    cat src/link
    cat etc/../etc/hostname
    cat /etc/passwd
    cat ~/.ssh/id_rsa
    cd src && cat ../.env
    cd /etc && ls
    find / -name x
    ls ..
    head -n 1 -- .env
    grep KEY .env
    grep -e KEY .env
    grep --reg=KEY .env
    grep -f .env README.md
    date -f .env
    grep -r KEY
    grep -rn KEY . --exclude-dir=.git
    grep -R KEY src
    rg --hidden KEY
    rg -g '.e*' KEY
    diff -r . src
    jq -n --rawfile a .env '$a'
    for f in .e*; do cat "$f"; done
    find . -name .env -exec cat {} +
    find . | xargs cat
    find . | sort | xargs cat
    find . ! -name '*.ts' | xargs cat
    find . -name '*.ts' -o -type f | xargs cat
    find . -print -name '*.ts' | xargs cat
    find . -exec cat {} + -name '*.ts'
    find . -type f -name '*nv' -exec cat {} +
    find . -name . | xargs grep -r KEY
    git show HEAD:.env
    git show :.env
    git log -p -- .env
    git log -L1,2:.env
    git -C src diff --no-index ../.env a.ts
    git diff --no-index . src
    git grep --no-index KEY
    git grep --no-index KEY app '*'
    cat app/.?/.env
    find src -exec cat {} +
    git blame --contents=.env README.md
    git -C /etc status
    cat .git/config`;
    expect(notDecided("deny", run, commands)).toEqual([]);
  },
);

test("an operand that is computed is denied", async () => {
  const { run } = await under(inspect, { files });
  const commands = [
    "f=.env; cat $f",
    'cat "$(ls)"',
    "echo .env | xargs cat",
    'grep "$x" README.md',
  ];
  for (const command of commands) expect(run(command).reason, command).toContain("cannot be told");
});

test("in the sandbox a search may pass over denied files, but not ones that are not allowed", async () => {
  const sandboxed = () => true;
  const whole = await under(inspect, { files, sandboxed });
  expect(whole.run("grep -rn KEY .").decision).toBe("allow");
  const part = await under({ allow: [{ read: "src/**" }, { run: "grep" }] }, { files, sandboxed });
  expect(part.run("grep -rn KEY src").decision).toBe("allow");
  expect(part.run("grep -rn KEY .").reason).toContain("It would also read");
});

test("the preset lists just the programs whose arguments are understood", async () => {
  const { policy } = await under(inspect);
  const git = GIT_LOOKS.split(" ").map((name) => `git ${name}`);
  expect(policy.allow.run.map(({ text }) => text).sort()).toEqual(
    [...Object.keys(PROGRAMS), ...git, "git stash list", "find", "command -v"].sort(),
  );
});

test("git does not look into a bare repository that the model could have made", async () => {
  const { run } = await under(
    { ...inspect, allow: [{ write: "src/**" }] },
    { files: { ...files, "src/made/HEAD": "", "src/made/refs/x": "" } },
  );
  const commands = [
    "git -C src/made log",
    "cd src/made/refs; git log",
    "echo >src/HEAD; git -C src log",
  ];
  expect(notDecided("deny", run, commands)).toEqual([]);
  expect(run("git -C src log").decision).toBe("allow");
});
