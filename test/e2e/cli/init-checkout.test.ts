import { expect, test } from "vitest";
import { init } from "../../../src/init/init.js";
import { repository } from "../../support/project.js";

test.each([
  ["package.json", "package-lock.json", "npm ci"],
  ["package.json", ".nvmrc", ".nvmrc"],
  ["Cargo.toml", "Cargo.lock", "--locked"],
  ["pyproject.toml", "uv.lock", "uv sync"],
  ["pyproject.toml", ".python-version", ".python-version"],
])("beside %s, the workflow needs %s only if a checkout has it", async (manifest, file, use) => {
  for (const ignored of ["", file]) {
    const project = repository({
      [manifest]: manifest.endsWith(".json") ? "{}" : "",
      ".gitignore": ignored,
    });
    project.write(file, "");
    await init({ cwd: project.dir });
    expect(project.read(".github/workflows/agent.yml").includes(use)).toBe(!ignored);
  }
});
