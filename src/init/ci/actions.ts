/** What is done with each action that a job uses. */
import type { CiStep } from "./workflows.js";

/** These actions change nothing that a check depends on. */
export const IGNORED =
  /cache(\/\w+)?@|upload|codecov|coveralls|report|harden-runner|problem-?matcher|annotat/i;

export const SETS_UP =
  /^(?!docker\/|aws-|azure\/|google-).*(setup|install|toolchain|mise-action|get-cmake|apt-pkgs|golangci|ruff-action|(redis|mongodb|postgres\w*|mysql)-)/i;

/** The oldest major versions whose Node GitHub's runners still have. */
const OLDEST: Record<string, number> = {
  "actions/setup-node": 4,
  "actions/setup-python": 5,
  "actions/setup-go": 5,
  "actions/setup-java": 4,
  "actions/setup-dotnet": 4,
  "pnpm/action-setup": 4,
};

type Inputs = CiStep["with"];

/** An action that runs a check or is retired, as steps that the proof can repeat. */
const AS_STEPS: Record<string, (inputs: Inputs, step: CiStep) => Partial<CiStep>[]> = {
  "golangci/golangci-lint-action": ({ version, args = "", ...inputs }, { uses }) => [
    // The action that can install without linting knows no version 1.
    /^v?1\./.test(`${version}`) || /@v[1-6]\b/.test(`${uses}`)
      ? {
          run: `go install github.com/golangci/golangci-lint/cmd/golangci-lint@${version ?? "latest"}`,
        }
      : { uses: "golangci/golangci-lint-action@v9", with: { version, "install-only": true } },
    {
      run: `golangci-lint run ${args}`,
      "working-directory": `${inputs["working-directory"] ?? "."}`,
    },
  ],
  "dominikh/staticcheck-action": ({ version = "latest" }) => [
    { run: `go install honnef.co/go/tools/cmd/staticcheck@${version}\nstaticcheck ./...` },
  ],
  "pre-commit/action": ({ extra_args = "--all-files" }) => [
    { run: `pipx install pre-commit\npre-commit run ${extra_args}` },
  ],
  "j178/prek-action": (inputs) => [
    { run: `pipx install prek\nprek run ${inputs["extra-args"] ?? "--all-files"}` },
  ],
  "astral-sh/ruff-action": ({ version, args = "check", src = "" }, { uses }) => [
    { uses, with: { version, args: "--version" } },
    { run: `ruff ${args} ${src}` },
  ],
  "psf/black": ({ options = "--check --diff", src = ".", version = "" }) => [
    { run: `pipx install 'black${`${version}`.replace(/^\d/, "==$&")}'\nblack ${options} ${src}` },
  ],
  "actions-rs/clippy-check": ({ args = "" }) => [{ run: `cargo clippy ${args}` }],
  "actions-rust-lang/rustfmt": () => [{ run: "cargo fmt --all --check" }],
  "actions-rs/toolchain": ({ toolchain = "stable", components, target }) => [
    { uses: "dtolnay/rust-toolchain@master", with: { toolchain, components, target } },
  ],
  "actions-rs/cargo": ({ command, args = "" }) => [{ run: `cargo ${command} ${args}` }],
  "gradle/gradle-build-action": ({ arguments: args = "--version" }) => [
    { run: `./gradlew ${args}` },
  ],
  "nick-fields/retry": ({ command }) => [{ run: `${command}` }],
  "coactions/setup-xvfb": ({ run }) => [{ run: `xvfb-run -a ${run}` }],
};

export function asSteps(step: CiStep): CiStep[] {
  if (!step.uses) return [step];
  const [name = "", ref = ""] = step.uses.split("@");
  const steps = AS_STEPS[name]?.(step.with, step);
  if (steps) return steps.map((each) => ({ env: step.env, with: {}, ...each }));
  const oldest = OLDEST[name] ?? 0;
  if (!(Number(/^v(\d+)/.exec(ref)?.[1]) < oldest)) return [step];
  const added = name.endsWith("java") && { distribution: "temurin" };
  return [{ ...step, uses: `${name}@v${oldest}`, with: { ...added, ...step.with } }];
}
