import type { Folder, Stack } from "./stack.js";

export function denoStack(folder: Folder): Stack {
  // A `test` that is an object may be the settings of `deno test`, not a task.
  const hasTask = /"test"\s*:\s*"/.test(folder.read("deno.json") + folder.read("deno.jsonc"));
  return {
    toolchain: "deno",
    sources: ["*.{js,mjs,jsx,ts,mts,tsx}"],
    setup: [{ uses: "denoland/setup-deno@v2" }],
    install: [folder.nearest("deno.lock") ? "deno install --frozen" : "deno install --no-lock"],
    test: hasTask ? "deno task test" : "deno test --allow-all",
  };
}
