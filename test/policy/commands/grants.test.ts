import { expect, test } from "vitest";
import { lines, under } from "../support.js";

const policy = {
  extends: ["sandboxed"],
  allow: [{ run: ["get", "cd"], env: ["TOKEN"], network: ["example.com"] }],
};

/** The line, with «» round each part that gets the token, and ▸ where it is set before a command. */
function marked(command, { grants }) {
  return (grants.envSpans ?? []).reduceRight(
    (text, { start, end, prefix }) =>
      text.slice(0, start) + (prefix ? "▸" : `«${text.slice(start, end)}»`) + text.slice(end),
    command,
  );
}

test("a rule's variables go to its own commands, and to no other of the line", async () => {
  const { run } = await under(policy, { sandboxed: () => true });
  const expected = lines`
    get a && get "$TOKEN"
    «get»; echo $TOKEN | cut -c1-7
    «CI=1 timeout 9 get "$TOKEN" 2>&1» | awk '{ print ENVIRON["TOKEN"] }'
    echo "é😀 $(«get a»)"
    ▸get "$(echo hello)"
    ▸cd . && «get» | tail
    for n in 1 2; do «get $n»; done | sort
    «bash -c 'get a; get b'» | head`;
  for (const line of expected) {
    const command = line.replace(/[«»▸]/g, "");
    const decision = run(command);
    expect([marked(command, decision), decision.grants.env]).toEqual([line, ["TOKEN"]]);
    expect(decision.note).toBeUndefined();
  }
});

test("they are withheld where another command could get at them", async () => {
  const { run } = await under(policy, { sandboxed: () => true });
  const commands = lines`
    bash -c 'get; echo $TOKEN'
    get "$(echo $TOKEN | cut -c1-7)"
    get; set
    set -ex; get
    get | cat /proc/*/environ
    get; cat < /proc/self/environ
    get; cat "$file"
    get; grep -r TOKEN /`;
  for (const command of commands) {
    expect(run(command), command).toMatchObject({
      grants: { env: [], network: ["example.com"] },
      note: expect.stringContaining("without TOKEN (granted"),
    });
  }
});

test("a note is given only where something was really withheld", async () => {
  const allow = [{ run: "get", network: ["example.com"] }, { run: ["make", "git"] }];
  const note = async (written, sandbox) =>
    (await under(written, { sandboxed: () => sandbox })).run("make && get && git commit").note;
  expect(await note({ allow }, true)).toContain("network example.com");
  expect(await note({ allow }, false)).toBeUndefined();
  expect(await note({ allow, network: ["all"] }, true)).toBeUndefined();
});

test("a variable that the rule does not name costs the grant, and the model is told", async () => {
  const { run } = await under(policy, { sandboxed: () => true });
  expect(run("HUSKY=0 get")).toMatchObject({
    grants: { env: [], network: [] },
    note: expect.stringMatching(/without TOKEN, network example.com .* sets a variable/),
  });
  expect(run("HUSKY=0 make").note).toBeUndefined();
});
