import { expect } from "vitest";
import { server, shellIn } from "../../sandbox/support.js";
import { folder } from "../../support/project.js";
import { runner, testWithToolchain } from "./job.js";
import { POM, PROJECTS } from "./projects.js";

const UPGRADES = [
  ["npm", "npm install is-odd@3.0.1", "package-lock.json", "bubblewrap"],
  ["Yarn 4 by Corepack", "yarn add is-odd@3.0.1", "yarn.lock", "bubblewrap 0.9"],
  ["pnpm and Mocha", "pnpm add is-odd@3.0.1", "pnpm-lock.yaml", "bubblewrap 0.9"],
  ["Poetry", "poetry add idna", "poetry.lock", "bubblewrap 0.9"],
  ["Go", "go get github.com/google/uuid@v1.5.0", "go.sum", "bubblewrap 0.9"],
  ["uv", "uv add idna", "uv.lock", "bubblewrap"],
  ["Cargo", "cargo add either && cargo fetch", "Cargo.lock", "bubblewrap"],
  ["Cargo", "cargo add either && cargo fetch", "Cargo.lock", "landlock"],
];

for (const [name, command, lockfile, sandbox] of UPGRADES) {
  const { needs, files, variables, path, lock, bug } = PROJECTS[name];
  testWithToolchain(needs)(
    `${name} under ${sandbox}: the upgrade job reaches the registry, and so does its proof`,
    async () => {
      const job = await runner(files, variables);
      if (path) job.env.PATH += `:${path}`;
      await job.sh(`${lock}\nsed -i 's/a - b/a + b/' ${bug}`);
      const inputs = await job.setUp("--job", "upgrade");
      if (sandbox === "landlock") job.withoutBubblewrap();
      if (sandbox === "bubblewrap 0.9") job.withoutOverlays();
      const run = await job.run(inputs, command);
      expect(run.result, JSON.stringify([run.of("tool_result"), run.of("gate")])).toMatchObject({
        exit_code: 0,
        sandbox: sandbox.split(" ")[0],
        changed_files: expect.arrayContaining([lockfile]),
      });
    },
  );
}

testWithToolchain("javac -version")("plain Java reaches a granted host", async () => {
  const proxy = await server("package");
  const project = folder({
    "Get.java": `class Get { public static void main(String[] url) throws Exception {
      new java.net.URL(url[0]).openStream().transferTo(System.out); } }`,
  });
  const { ok } = await shellIn(project.dir, {
    env: { http_proxy: proxy.url },
    settings: { network: ["registry.example.com"] },
  });
  expect(await ok("java Get.java http://registry.example.com/a 2>/dev/null")).toBe("package");
});

testWithToolchain("mvn --version")(
  "Maven downloads from a granted host, and takes what an earlier step got from a mirror",
  async () => {
    const job = await runner({ "pom.xml": POM });
    const mirror = "<id>ours</id><mirrorOf>*</mirrorOf><url>https://repo1.maven.org/maven2</url>";
    job.home.write(
      "settings.xml",
      `<settings><mirrors><mirror>${mirror}</mirror></mirrors></settings>`,
    );
    const clean = (repository) => `mvn -B clean -Dmaven.repo.local=${repository}`;
    await job.sh(`${clean("mirrored")} -s ~/settings.xml`);

    const { ok } = await shellIn(job.project.dir, { env: job.env });
    await ok(clean("mirrored"));
    const grants = { network: ["repo.maven.apache.org"] };
    expect(await ok(clean("/tmp/empty"), { grants })).toContain("Downloaded from central");
  },
);
