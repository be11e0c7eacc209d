/** Toolchains whose downloads lie outside the checkout, and are made by an earlier step. */
import { expect } from "vitest";
import { shellIn } from "../../sandbox/support.js";
import { runner, TOOLS, testWithToolchain } from "./job.js";

const PROJECT = (more) => `<Project Sdk="Microsoft.NET.Sdk">
  <PropertyGroup><TargetFramework>net$(BundledNETCoreAppTargetFrameworkVersion)</TargetFramework></PropertyGroup>
  ${more}
</Project>`;

/** Nothing calls its maker, and no build server stays behind. */
const VARIABLES = {
  DENO_NO_UPDATE_CHECK: "1",
  DENO_TLS_CA_STORE: "system",
  DOTNET_ROOT: `${TOOLS}/dotnet/lib/dotnet`,
  DOTNET_CLI_TELEMETRY_OPTOUT: "1",
  DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE: "1",
  MSBUILDDISABLENODEREUSE: "1",
  UseSharedCompilation: "false",
};

const CASES = {
  deno: {
    files: {
      "deno.json": '{ "imports": { "is-number": "npm:is-number@7.0.0" } }',
      "a.ts": 'import isNumber from "is-number"; console.log(isNumber(1) ? "warm" : "");',
    },
    earlier: "deno install",
    command: "deno run a.ts",
  },
  hatch: {
    files: {
      "pyproject.toml": `[project]\nname = "a"\nversion = "1"
[tool.hatch.envs.default]\nskip-install = true\ndependencies = ["six"]\n`,
    },
    earlier: "hatch env create",
    command: `hatch run python -c 'import six; print("warm")'`,
  },
  dotnet: {
    files: {
      "lib/Warm.csproj": PROJECT(""),
      "app/App.csproj": PROJECT(
        '<ItemGroup><PackageReference Include="Warm" Version="1.0.0" /></ItemGroup>',
      ),
      "nuget.config": "<configuration><packageSources><clear /></packageSources></configuration>",
    },
    earlier: "dotnet pack lib -o ~/feed && dotnet restore app -s ~/feed",
    command: "dotnet build app --disable-build-servers && echo warm",
  },
};

for (const [name, { files, earlier, command }] of Object.entries(CASES)) {
  testWithToolchain(`command -v ${name}`)(
    `${name} needs no network after an earlier step`,
    async () => {
      const job = await runner(files, () => VARIABLES);
      await job.sh(earlier);
      for (const prepare of [() => {}, job.withoutOverlays]) {
        prepare();
        const { ok } = await shellIn(job.project.dir, { env: job.env });
        expect(await ok(command)).toMatch(/^warm$/m);
      }
    },
  );
}
