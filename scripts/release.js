// `npm run release`: a tagged commit that holds the built command, and a tarball with its checksum.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { bundleCloudSdks, installNatives } from "./release/vendor.js";

/** What the actions need besides the package's own files. */
const FOR_ACTIONS = [
  "action.yml",
  "action",
  "context",
  "prove",
  "publish",
  "scripts/code-cache.cjs",
  "LICENSE",
  "README.md",
];

const run = (program, args, options) =>
  execFileSync(program, args, { encoding: "utf8", stdio: [0, "pipe", 2], ...options }).trim();

function refuse(message) {
  console.error(message);
  process.exit(2);
}

// With no scripts, npm installs from the tag without building.
const { scripts, devDependencies, ...manifest } = JSON.parse(readFileSync("package.json", "utf8"));
const tag = `v${manifest.version}`;
if (run("git", ["status", "--porcelain"])) {
  refuse("A release is made from a commit. Commit or stash your changes first.");
}
if (run("git", ["tag", "--list", tag])) {
  refuse(`The tag ${tag} exists. Raise the version in package.json first.`);
}

// Packing builds.
mkdirSync("release", { recursive: true });
const packed = run("npm", ["pack", "--silent", "--pack-destination", "release"]);
const tarball = packed.split("\n").at(-1);
const digest = createHash("sha256").update(readFileSync(join("release", tarball)));
writeFileSync(join("release", `${tarball}.sha256`), `${digest.digest("hex")}  ${tarball}\n`);

const temp = mkdtempSync(join(tmpdir(), "checkrein-release-"));
try {
  const tree = join(temp, "tree");
  for (const part of [...manifest.files, ...FOR_ACTIONS]) {
    cpSync(part, join(tree, part), { recursive: true });
  }
  writeFileSync(join(tree, "package.json"), `${JSON.stringify(manifest, null, 2)}\n`);
  installNatives(join(tree, "node_modules"), join(temp, "install"));
  await bundleCloudSdks(join(tree, "node_modules"), Object.keys(manifest.peerDependencies));

  // The commit is on no branch, so the built files never enter the history of main.
  const env = { ...process.env, GIT_INDEX_FILE: join(temp, "index") };
  const git = (...args) => run("git", args, { env });
  git("--work-tree", tree, "add", "--all", "--force");
  const message = `Release ${manifest.version}`;
  git(
    "tag",
    "-am",
    message,
    tag,
    git("commit-tree", git("write-tree"), "-p", "HEAD", "-m", message),
  );
} finally {
  rmSync(temp, { recursive: true, force: true });
}
console.log(`Made the tag ${tag}, and release/${tarball} with its checksum. Nothing was pushed.`);
