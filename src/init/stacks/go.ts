import type { Folder, Stack } from "./stack.js";

export function goStack(folder: Folder): Stack {
  const file = folder.has("go.mod") ? "go.mod" : "go.work";
  const packages = file === "go.mod" ? "./..." : "$(go list -m -f '{{.Dir}}/...')";
  return {
    toolchain: "go",
    sources: ["*.go"],
    setup: [{ uses: "actions/setup-go@v6", with: { "go-version-file": folder.prefix + file } }],
    install: ["go mod download"],
    warm: `go test -run '^$' ${packages}`,
    test: `go test ${packages}`,
  };
}
