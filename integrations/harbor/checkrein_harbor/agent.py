"""Installs checkrein in a trial's container, runs the task, and hands Harbor the trajectory."""

import json
import shlex
from pathlib import Path
from typing import override

from harbor.agents.agent_auth_resolution import ModelConnectionSpec
from harbor.agents.capabilities import AgentCapabilities
from harbor.agents.installed import base
from harbor.agents.installed.node_install import nvm_node_install_snippet
from harbor.agents.options import InstalledAgentOptions
from harbor.environments.base import BaseEnvironment
from harbor.models.agent.context import AgentContext
from harbor.models.model_api_format import ModelApiFormat
from harbor.models.trajectories import Trajectory
from pydantic import Field, FilePath

HOME = "/installed-agent"
# By its full path, so that the task's own Node stays first on PATH.
AGENT = f"{HOME}/bin/node {HOME}/node_modules/checkrein/bin/agent.js"
NODE_IS_FIT = (
    "command -v npm && node -e 'const [a, b] = process.versions.node.split(`.`).map(Number);"
    " process.exit(a > 22 || (a === 22 && b >= 3) || (a === 20 && b >= 20) ? 0 : 1)'"
)

# Without the pause, the call may end, and its processes with it, before setsid has detached.
INSTRUCTIONS = (
    "The work is checked after you have finished, when your commands and background jobs have been"
    " stopped. Start whatever must still run then as `setsid -f COMMAND > FILE 2>&1; sleep 1`."
)

# Passed, failed, denied or at a limit: the task's own tests judge these. The rest are faults.
OUTCOMES = {0, 1, 3, 4}

# Harbor retries a trial by the type of its error.
ERROR_OF_REASON: dict[str, type[base.NonZeroAgentExitCodeError]] = {
    "auth": base.AgentAuthenticationError,
    "credentials": base.AgentAuthenticationError,
    "billing": base.ApiUsageLimitError,
    "rate_limit": base.ApiRateLimitError,
    "overloaded": base.ApiOverloadedError,
    "network": base.NetworkConnectionError,
}


class CheckreinOptions(InstalledAgentOptions):
    package: FilePath = Field(description="The tarball that `npm pack` made of checkrein.")
    flags: str = Field(default="", description="More flags of `agent run`, as in a shell.")


class Checkrein(base.BaseInstalledAgent):
    capabilities = AgentCapabilities(atif=True, base_url=True, reasoning_effort=True)
    options_model = CheckreinOptions
    options: CheckreinOptions

    MODEL_CONNECTION = ModelConnectionSpec(
        default_provider="anthropic",
        api_key_destination_names={"default": "ANTHROPIC_API_KEY"},
        base_url_destination_names={"default": "ANTHROPIC_BASE_URL"},
        supported_api_formats=[ModelApiFormat.ANTHROPIC_MESSAGES],
        default_api_format_by_provider={"default": ModelApiFormat.ANTHROPIC_MESSAGES},
    )

    @staticmethod
    @override
    def name() -> str:
        return "checkrein"

    @override
    def get_version_command(self) -> str:
        return f"{AGENT} --version"

    @override
    async def install(self, environment: BaseEnvironment) -> None:
        await environment.upload_file(self.options.package, f"{HOME}/checkrein.tgz")
        await environment.upload_file(Path(__file__).with_name("policy.yaml"), f"{HOME}/ci.yaml")
        steps = [
            await self._provide_node(environment),
            f"mkdir -p {HOME}/bin",
            f'ln -sf "$(node -p process.execPath)" {HOME}/bin/node',
            f"npm install --prefix {HOME} --ignore-scripts --no-audit {HOME}/checkrein.tgz",
            f"chmod -R a+rX {HOME}",
        ]
        await self.exec_as_root(environment, " && ".join(steps), cwd=HOME)

    async def _provide_node(self, environment: BaseEnvironment) -> str:
        """Gives the shell text after which `node` and `npm` are fit for checkrein."""
        if (await environment.exec(NODE_IS_FIT, user="root")).return_code == 0:
            return "true"
        # nvm's builds of Node do not run on Alpine.
        if (await environment.exec("command -v apk")).return_code == 0:
            await self.ensure_system_dependencies(environment, ("bash", "nodejs", "npm"))
            return "true"
        await self.ensure_system_dependencies(environment, ("curl", "ca_certificates"))
        # In a home of its own, nvm leaves the task's shell profile alone.
        return f"export HOME={HOME} && unset NVM_DIR && {nvm_node_install_snippet()}"

    @override
    @base.with_prompt_template
    async def run(
        self, instruction: str, environment: BaseEnvironment, context: AgentContext
    ) -> None:
        # A task that starts with a path must not be taken for a slash command.
        task = f"The task:\n\n{instruction}" if instruction.lstrip()[:1] == "/" else instruction
        await self._upload_config_text(
            environment, content=task, remote_path=f"{HOME}/task.md", filename="task.md"
        )
        command = (
            f"echo $$ > {self._log('pid')}; exec {AGENT} run {shlex.join(self._flags())}"
            f" < /dev/null > {self._log('events.ndjson')} 2> {self._log('stderr.txt')}"
        )
        try:
            ended = await environment.exec(command, env=dict(self.model_connection.env))
        except BaseException:
            await self._stop(environment)
            raise
        finally:
            await self._write_reports(environment)
        if ended.return_code not in OUTCOMES:
            raise await self._fault(environment, ended.return_code)

    def _flags(self) -> list[str]:
        flags = {
            "--task-file": f"{HOME}/task.md",
            "--policy": f"{HOME}/ci.yaml",
            "--instructions": INSTRUCTIONS,
            "--model": self.model_connection.model_id,
            "--effort": self.options.reasoning_effort,
        }
        words = [word for flag, value in flags.items() if value for word in (flag, value)]
        return [*words, *shlex.split(self.options.flags)]

    async def _stop(self, environment: BaseEnvironment) -> None:
        """At its time limit Harbor only stops waiting. The run would go on, and go on spending."""
        await environment.exec(
            f"pid=$(cat {self._log('pid')}) && kill $pid && for _ in $(seq 100);"
            " do kill -0 $pid 2> /dev/null || break; sleep 0.1; done"
        )

    async def _write_reports(self, environment: BaseEnvironment) -> None:
        for kind, name in (("atif", "trajectory.json"), ("html", "transcript.html")):
            report = f"{AGENT} report {self._log('events.ndjson')} --format {kind}"
            await environment.exec(f"{report} > {self._log(name)}")

    async def _fault(self, environment: BaseEnvironment, code: int) -> Exception:
        report = await environment.exec(
            f"{AGENT} report {self._log('events.ndjson')} --format json 2> /dev/null"
        )
        try:
            run = json.loads(report.stdout or "")["runs"][-1]
        except ValueError:
            return base.NonZeroAgentExitCodeError(f"checkrein exited {code}. See stderr.txt.")
        error = ERROR_OF_REASON.get(run["reason"], base.NonZeroAgentExitCodeError)
        return error(f"checkrein exited {code} ({run['reason']}): {run['error']['message']}")

    def _log(self, name: str) -> str:
        return shlex.quote(str(self.environment_logs_dir / name))

    @override
    def populate_context_post_run(self, context: AgentContext) -> None:
        try:
            text = (self.logs_dir / "trajectory.json").read_bytes()
            trajectory = Trajectory.model_validate_json(text)
        except (OSError, ValueError) as error:
            # An error here would cost the trial its reward.
            self.logger.warning("checkrein left no trajectory, so its usage is unknown: %s", error)
            return
        context.metadata = trajectory.extra
        if total := trajectory.final_metrics:
            context.n_input_tokens = total.total_prompt_tokens
            context.n_cache_tokens = total.total_cached_tokens
            context.n_output_tokens = total.total_completion_tokens
            context.cost_usd = total.total_cost_usd
