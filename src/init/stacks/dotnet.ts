import type { Folder, Stack } from "./stack.js";

export function dotnetStack(folder: Folder): Stack {
  const file = folder.nearest("global.json");
  const version = file ? { "global-json-file": file } : { "dotnet-version": "10.x" };
  return {
    toolchain: "dotnet",
    sources: ["*.{cs,fs,vb}"],
    setup: [{ uses: "actions/setup-dotnet@v5", with: version }],
    install: ["dotnet restore"],
    build: "dotnet build",
    test: "dotnet test --no-build",
  };
}
