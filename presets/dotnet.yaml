# Build, test and format a .NET project. Restore its packages before the run.
version: 1
extends: [inspect]
allow:
  - run: [dotnet build, dotnet test, dotnet format, dotnet clean, dotnet list]
  - run: [dotnet --version, dotnet --info]
    exact: true
scratch: ["**/bin/{Debug,Release}", "**/{obj,TestResults}"]
