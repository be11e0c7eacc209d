import { execFileSync } from "node:child_process";
import { build } from "esbuild";
import { expect, test } from "vitest";
import { lightHeaders } from "../../scripts/build/light-headers.js";
import { folder } from "../support/project.js";

/** Bundles a stand-in for the SDK, followed by code of our own. */
async function bundled(file, code) {
  const { dir } = folder({ [`node_modules/@anthropic-ai/sdk/${file}`]: code });
  const contents = `import "@anthropic-ai/sdk/${file}"; console.log(Headers === globalThis.Headers);`;
  const { outputFiles } = await build({
    stdin: { contents, resolveDir: dir },
    ...{ bundle: true, write: false, logLevel: "silent", plugins: [lightHeaders] },
  });
  return outputFiles[0].text;
}

test("the SDK gets our Headers, and other code keeps Node's", async () => {
  const input = await bundled("a.mjs", "console.log(new Headers().constructor.name);");
  expect(String(execFileSync(process.execPath, { input }))).toBe("LightHeaders\ntrue\n");
});

test.each([
  ["a.mjs", "console.log(1);", "No file of the SDK uses Headers"],
  ["a.mjs", "new globalThis.Headers();", 'uses ".Headers"'],
  ["a.mjs", "const headers = new Headers(); headers.keys();", 'uses "headers.keys("'],
  ["a.js", "new Headers();", "is no ES module"],
])("the build fails on an SDK whose %s is %j", async (file, code, cause) => {
  await expect(bundled(file, code)).rejects.toThrow(cause);
});
