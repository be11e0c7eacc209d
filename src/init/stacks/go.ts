import type { Folder, Stack } from "./stack.js";

export function goStack(folder: Folder): Stack {
  const file = folder.has("go.mod") ? "go.mod" : "go.work";
  const packages = file === "go.mod" ? "./..." : "$(go list -m -f '{{.Dir}}/...')";
  const settings = folder.nearest(".golangci.yml", ".golangci.yaml", ".golangci.toml");
  // Version 2 refuses the settings of version 1, which name no version.
  const major = /^\W*version\W+2/m.test(folder.readFromRoot(settings)) ? "/v2" : "";
  const golangci = `go install github.com/golangci/golangci-lint${major}/cmd/golangci-lint@latest`;
  return {
    toolchain: "go",
    sources: ["*.go"],
    setup: [{ uses: "actions/setup-go@v6", with: { "go-version-file": folder.prefix + file } }],
    install: ["go mod download"],
    fetch: folder.has("vendor") ? [] : ["go mod download"],
    warm: `go test -run '^$' ${packages}`,
    test: `go test ${packages}`,
    linters: [`go vet ${packages}`, ...(settings ? ["golangci-lint run"] : [])],
    lintTools: { "golangci-lint": golangci },
  };
}
