# Build, test and format a .NET project. Restore its packages before the run.
# Its `scratch` and `env` come from the table of toolchains, src/toolchains/table.ts.
version: 1
extends: [inspect]
allow:
  - run: [dotnet build, dotnet test, dotnet format, dotnet clean, dotnet list]
  - run: [dotnet --version, dotnet --info]
    exact: true
