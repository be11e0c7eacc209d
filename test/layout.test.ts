import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";

const PARTS = ["engine", "policy", "model", "tools", "sandbox", "workspace", "gates", "hooks"];
const ALL_BUT_CLI = [...PARTS, "commands", "context", "session", "output", "wiring", "run.js"];

/** Beyond `protocol`, which all may import. */
const MAY_IMPORT = {
  cli: [...ALL_BUT_CLI, "init"],
  "run.ts": ALL_BUT_CLI,
  "index.ts": ALL_BUT_CLI,
  wiring: ALL_BUT_CLI,
  tools: ["sandbox"],
  gates: ["tools"],
  init: ["workspace"],
  hooks: ["sandbox", "workspace"],
  commands: ["engine"],
};

const imports = readdirSync("src", { recursive: true })
  .filter((file) => file.endsWith(".ts"))
  .flatMap((file) =>
    [...readFileSync(join("src", file), "utf8").matchAll(/(?:from |import\()"([^"]+)"/g)].map(
      ([, target]) => ({ file, part: file.split("/")[0], target }),
    ),
  );

test("each part imports only the parts below it", () => {
  const strays = imports.filter(({ file, part, target }) => {
    if (!target.startsWith(".") || target.endsWith("package.json")) return false;
    const [imported] = join(dirname(file), target).split("/");
    return ![part, "protocol", ...(MAY_IMPORT[part] ?? [])].includes(imported);
  });
  expect(strays).toEqual([]);
  expect(imports.length).toBeGreaterThan(300);
});

test("the engine and the commands import no package and nothing of Node's", () => {
  const pure = imports.filter(({ part }) => part === "engine" || part === "commands");
  expect(pure.filter(({ target }) => !target.startsWith("."))).toEqual([]);
});
