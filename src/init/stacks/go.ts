import type { Folder, Stack } from "./stack.js";

/** Before 1.21, Go cannot fetch the newer toolchain that builds gotestsum. */
const TOO_OLD = /^go 1\.(1?\d|20)\b/m;

export function goStack(folder: Folder): Stack {
  const file = folder.has("go.mod") ? "go.mod" : "go.work";
  const version = TOO_OLD.test(folder.read(file))
    ? { "go-version": "stable" }
    : { "go-version-file": folder.prefix + file };
  const packages = file === "go.mod" ? "./..." : "$(go list -m -f '{{.Dir}}/...')";
  return {
    toolchain: "go",
    sources: ["*.go"],
    setup: [{ uses: "actions/setup-go@v6", with: version }],
    tools: ["GOTOOLCHAIN=auto go install gotest.tools/gotestsum@v1.13.0"],
    install: ["go mod download"],
    warm: `go test -run '^$' ${packages} || true`,
    test: `gotestsum --junitfile ${folder.report} -- ${packages}`,
    report: folder.report,
  };
}
