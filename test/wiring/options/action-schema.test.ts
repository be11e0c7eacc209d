import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { flagOf } from "../../../src/util/option.js";
import { helpOf } from "../../../src/wiring/options/limits.js";
import { PROVE_ROWS } from "../../../src/wiring/options/prove.js";
import { OPTION_ROWS } from "../../../src/wiring/options/table.js";

const inputsOf = (rows) =>
  rows
    .filter(([, row]) => !row.notInAction)
    .map(([key, row]) => ({
      name: flagOf(key, row),
      help: helpOf(row).replace("; - is stdin", ""),
      ...row.value,
    }));
const inputs = inputsOf(OPTION_ROWS);

test.each([
  ["action.yml", OPTION_ROWS],
  ["prove/action.yml", PROVE_ROWS],
])("%s has an input for each option", async (file, rows) => {
  const described = inputsOf(rows).map(({ name, help, placeholder, repeatable }) => {
    const text = placeholder ? `${help}${repeatable ? "; one a line" : ""}` : `if true, ${help}`;
    return [name, { description: text }];
  });
  const block = stringify({ inputs: Object.fromEntries(described) }, { lineWidth: 0 });
  const action = readFileSync(file, "utf8");
  const generated = action.replace(
    /^inputs:\n.*?(?=^ {2}# The inputs from here on)/ms,
    () => block,
  );
  expect(generated).toContain(block);
  await expect(generated).toMatchFileSnapshot(`../../../${file}`);
});

test("the action knows which inputs are lists and which are switches", async () => {
  const names = (wanted) => inputs.filter(wanted).map(({ name }) => name);
  const kinds = {
    lists: names(({ repeatable }) => repeatable),
    switches: names(({ placeholder }) => !placeholder),
  };
  await expect(`${JSON.stringify(kinds, null, 2)}\n`).toMatchFileSnapshot(
    "../../../action/inputs.json",
  );
});
