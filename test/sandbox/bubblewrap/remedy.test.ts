import { expect, test } from "vitest";
import { installCommand, remedyFor } from "../../../src/sandbox/bubblewrap/remedy.js";

const host = (files, isRoot = false) => ({
  exists: (path) => path in files,
  read: (path) => files[path],
  isRoot,
});
const APPARMOR = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns";
const DENIED = "bwrap: setting up uid map: Permission denied";

test.each([
  [DENIED, { [APPARMOR]: "1\n" }, "sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0"],
  [DENIED, { "/proc/sys/user/max_user_namespaces": "0\n" }, "user.max_user_namespaces=15000"],
  [DENIED, { [APPARMOR]: "1\n", "/.dockerenv": "" }, "--privileged"],
  [DENIED, { [APPARMOR]: "0\n" }, "Use a runner that"],
  ["bwrap: Unknown option --disable-userns", {}, "0.8 or later"],
])("%s with %j", (problem, files, fix) => {
  expect(remedyFor(problem, host(files))).toContain(fix);
});

test("the install command fits the system and the user", () => {
  expect(installCommand("git", host({}))).toBe(
    "sudo apt-get update && sudo apt-get install -y git",
  );
  expect(installCommand("git", host({ "/sbin/apk": "" }, true))).toBe("apk add git");
});
