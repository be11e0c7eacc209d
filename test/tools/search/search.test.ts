import { execFileSync } from "node:child_process";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { MAX_RESULT_CHARS } from "../../../src/protocol/tool.js";
import { folder, repository } from "../../support/project.js";
import { fileTools, utf16le } from "../file-support.js";

const FILES = {
  ".gitignore": "dist/\n*.gen.ts\n",
  ".ignore": "src\n",
  ".config/a.ts": "needle\n",
  "src/b.ts": "one\r\nNeedle two\r\nthree\r\nneedle\r\n",
  "src/deep/c.js": "needle needle\n",
  "src/x.gen.ts": "needle\n",
  "dist/d.ts": "needle\n",
};

describe("Grep", () => {
  test("sees dot files and skips what git ignores, whatever the glob", async () => {
    const { grep } = fileTools(repository(FILES));
    expect(await grep({ pattern: "needle$" })).toBe(
      ".config/a.ts:1:needle\nsrc/b.ts:4:needle\nsrc/deep/c.js:1:needle needle",
    );
    const files = (input) =>
      grep({ pattern: "needle", output_mode: "files_with_matches", ...input });
    expect(await files({ glob: "*.ts" })).toBe(".config/a.ts\nsrc/b.ts");
    expect(await files({ glob: "!*.ts" })).toBe("src/deep/c.js");
    expect(await files({ path: "src", glob: "deep/**" })).toBe("src/deep/c.js");
    expect(await files({ path: "dist" })).toBe("dist/d.ts");
    expect(await grep({ pattern: "repositoryformat" })).toBe("No matches.");
  });

  test("case, context, counts and head_limit", async () => {
    const { grep } = fileTools(repository(FILES));
    const input = { pattern: "needle", path: "src", "-i": true };
    expect(await grep({ ...input, output_mode: "count" })).toBe("src/b.ts:2\nsrc/deep/c.js:1");
    expect(await grep({ ...input, "-C": 1 })).toBe(
      "src/b.ts-1-one\nsrc/b.ts:2:Needle two\nsrc/b.ts-3-three\nsrc/b.ts:4:needle\n--\nsrc/deep/c.js:1:needle needle",
    );
    expect(await grep({ ...input, head_limit: 1 })).toMatch(/^src\/b.ts:2:Needle two\n\[More/);
    expect(await grep({ ...input, head_limit: 3 })).not.toContain("More");
  });

  test("odd patterns, names and encodings", async () => {
    const project = folder({ "-a\nb": "--help\n", wide: utf16le("x\r\n你好\r\n"), bin: "\0你好" });
    const { grep } = fileTools(project);
    expect(await grep({ pattern: "--he(?=lp)" })).toBe('"-a\\nb":1:--help');
    expect(await grep({ pattern: "你好" })).toBe("wide:2:你好");
    expect(await grep({ pattern: "你好", path: "bin" })).toBe(
      "bin: matches, but cannot be shown as text",
    );
    await expect(grep({ pattern: "(" })).rejects.toThrow("unclosed group");
    await expect(grep({ pattern: "a", path: "none" })).rejects.toThrow("none does not exist");
  });

  test("output is bounded, and a long line is shown around its match", async () => {
    const long = `${"é".repeat(9000)} needle ${"x".repeat(9000)}`;
    const { grep } = fileTools(folder({ long, many: `${"match ".repeat(50)}\n`.repeat(5000) }));
    expect(await grep({ pattern: "needle" })).toMatch(
      /^long:1:\[… from character \d+ of 18008 …\]é+ needle x+$/,
    );
    const many = await grep({ pattern: "match", head_limit: 0, "-C": 1000 });
    expect(many.length).toBeLessThan(MAX_RESULT_CHARS);
    expect(many).toMatch(/\[More were found.*$/);
  });

  test("one line of a secret is masked, also of one in wrapped base64", async () => {
    const secrets = ["k1\nk2\nk3\nk4", "0123456789".repeat(20)];
    const wrapped = btoa(secrets[1]).replace(/.{76}/g, "$&\n");
    const { grep } = fileTools(folder({ a: `${secrets[0]}\n`, b: wrapped }), { secrets });
    expect(await grep({ pattern: "k2" })).toBe("a:2:***");
    expect(await grep({ pattern: ".", path: "b", head_limit: 2 })).toMatch(
      /^b:1:\*\*\*\nb:2:\*\*\*\n/,
    );
  });
});

describe("Glob", () => {
  test.each([
    [{ pattern: "**/*.ts" }, ".config/a.ts\nsrc/b.ts"],
    [{ pattern: "*.{js,md}" }, "src/deep/c.js"],
    [{ pattern: "./*" }, ".gitignore\n.ignore"],
    [{ pattern: "src/*" }, "src/b.ts"],
    [{ pattern: "**", path: "src" }, "src/b.ts\nsrc/deep/c.js"],
    [{ pattern: "../*.ts", path: "src/deep" }, "src/b.ts"],
    [{ pattern: "ROOT/src/**/*.js" }, "src/deep/c.js"],
    [{ pattern: "*.py" }, "No files match."],
  ])("%j", async (input, listed) => {
    const project = repository(FILES);
    const pattern = input.pattern.replace("ROOT", project.dir);
    expect(await fileTools(project).glob({ ...input, pattern })).toBe(listed);
  });

  test("a path with brackets matches itself", async () => {
    const { glob } = fileTools(folder({ "app/[id]/page.tsx": "", "app/(shop)/page.tsx": "" }));
    expect(await glob({ pattern: "app/[id]/*.tsx" })).toBe("app/[id]/page.tsx");
    expect(await glob({ pattern: "app/(shop)/*.tsx" })).toBe("app/(shop)/page.tsx");
  });

  test("a long list is cut, and says so", async () => {
    const names = Array.from({ length: 501 }, (_, index) => `f${1000 + index}`);
    const { glob } = fileTools(folder(Object.fromEntries(names.map((name) => [name, ""]))));
    const rows = (await glob({ pattern: "*" })).split("\n");
    expect(rows).toEqual([...names.slice(0, 500), expect.stringContaining("More were found")]);
  });
});

describe("both", () => {
  test("give no sign of a file that may not be read", async () => {
    const project = folder({ a: "needle\n", "hidden/key": "needle\n", "hidden/.gitignore": "{" });
    const { grep, glob } = fileTools(project, { canRead: (path) => !path.includes("hidden") });
    expect(await grep({ pattern: "needle", head_limit: 1 })).toBe("a:1:needle");
    expect(await grep({ pattern: "needle", output_mode: "count" })).toBe("a:1");
    expect(await glob({ pattern: "**" })).toBe("a");
    for (const path of ["hidden", "hidden/key", "hidden/none"]) {
      expect(await grep({ pattern: "needle", path })).toBe("No matches.");
      expect(await glob({ pattern: "*", path })).toBe("No files match.");
    }
  });

  test("never wait on a pipe, and ignore ripgrep's config", async () => {
    const project = folder({ a: "needle\n", config: "--invert-match\n" });
    execFileSync("mkfifo", [project.path("pipe")]);
    vi.stubEnv("RIPGREP_CONFIG_PATH", project.path("config"));
    onTestFinished(() => void vi.unstubAllEnvs());
    const { grep } = fileTools(project);
    expect(await grep({ pattern: "needle" })).toBe("a:1:needle");
    await expect(grep({ pattern: "needle", path: "pipe" })).rejects.toThrow("not a file");
  });
});
