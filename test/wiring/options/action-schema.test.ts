import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { flagOf } from "../../../src/util/option.js";
import { helpOf } from "../../../src/wiring/options/limits.js";
import { OPTION_ROWS } from "../../../src/wiring/options/table.js";

const inputs = OPTION_ROWS.filter(([, row]) => !row.notInAction).map(([key, row]) => ({
  name: flagOf(key, row),
  help: helpOf(row).replace("; - is stdin", ""),
  ...row.value,
}));

test("action.yml has an input for each option", async () => {
  const described = inputs.map(({ name, help, placeholder, repeatable }) => {
    const text = placeholder ? `${help}${repeatable ? "; one a line" : ""}` : `if true, ${help}`;
    return [name, { description: text }];
  });
  const block = stringify({ inputs: Object.fromEntries(described) }, { lineWidth: 0 });
  const action = readFileSync("action.yml", "utf8");
  const generated = action.replace(
    /^inputs:\n.*?(?=^ {2}# The inputs from here on)/ms,
    () => block,
  );
  expect(generated).toContain(block);
  await expect(generated).toMatchFileSnapshot("../../../action.yml");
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
