import { expect } from "vitest";
import { runner, testWithToolchain } from "./job.js";
import { PROJECTS } from "./projects.js";

for (const [name, project] of Object.entries(PROJECTS)) {
  const { needs, files, variables, path, lock, bug, cache, secret } = project;
  const { also = "true", fresh = "true", underLandlock } = project;
  testWithToolchain(needs)(
    `${name}: a fix is proved under what init writes, from a warm cache that stays as it was`,
    async () => {
      const job = await runner(files, variables);
      if (path) job.env.PATH += `:${path}`;
      await job.sh(lock ?? "true");
      const inputs = await job.setUp();
      await job.sh(`mkdir -p "$(dirname ${secret})" && echo '# token' > ${secret}`);

      async function fixUnder(sandbox, ...checks) {
        const run = await job.run(inputs, `sed -i 's/a - b/a + b/' ${bug}`, ...checks);
        for (const { is_error, content } of run.of("tool_result")) {
          expect(is_error, content).toBe(false);
        }
        expect(run.result, JSON.stringify([run.result.error, run.of("gate")])).toMatchObject({
          exit_code: 0,
          sandbox,
          changed_files: [bug],
          proof: { before: "failed", after: "passed" },
        });
        if (name !== "Bundler") expect(run.result.proof.fixed_tests).toHaveLength(1);
        await job.sh(`test ! -e ${cache}/spoiled && git checkout ${bug}`);
      }
      const spoil = `sh -c 'touch ${cache}/spoiled || true'`;
      const isWarm = `sh -c 'ls ${cache} | grep -q . && test ! -s ${secret}'`;
      await fixUnder("bubblewrap", also, fresh, isWarm, spoil);

      job.withoutOverlays();
      await fixUnder("bubblewrap", fresh, spoil);

      job.withoutBubblewrap(underLandlock);
      await fixUnder("landlock", fresh, spoil);
    },
  );
}
