"""A Harbor environment that needs no Docker: the host's programs, and folders of its own."""

import asyncio
import os
import shutil
import tempfile
from pathlib import Path
from typing import override

from harbor.environments.base import BaseEnvironment, ExecResult
from harbor.environments.capabilities import EnvironmentCapabilities

OWN_FOLDERS = ("app", "installed-agent", "logs", "tests", "tmp")


class Bubblewrap(BaseEnvironment):
    root: Path

    @staticmethod
    @override
    def type() -> str:
        return "bubblewrap"

    @property
    @override
    def capabilities(self) -> EnvironmentCapabilities:
        return EnvironmentCapabilities()

    @override
    def _validate_definition(self) -> None:
        """There is no image to check."""

    @override
    async def start(self, force_build: bool) -> None:
        self.root = Path(tempfile.mkdtemp(prefix="checkrein-harbor-"))
        for name in (*OWN_FOLDERS, "logs/agent", "logs/verifier", "logs/artifacts"):
            (self.root / name).mkdir()
        await self.upload_dir(self.environment_dir, "/app")

    @override
    async def stop(self, delete: bool) -> None:
        shutil.rmtree(self.root)

    @override
    async def exec(
        self,
        command: str,
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        timeout_sec: int | None = None,
        user: str | int | None = None,
    ) -> ExecResult:
        shared = [it for it in Path("/").iterdir() if it.name not in (*OWN_FOLDERS, "dev", "proc")]
        # Only the adapter may bring the model's key and address in.
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("ANTHROPIC_")}
        process = await asyncio.create_subprocess_exec(
            *("bwrap", "--die-with-parent", "--bind", self.root, "/"),
            *(word for path in shared for word in ("--ro-bind-try", path, path)),
            *("--dev", "/dev", "--bind", "/proc", "/proc", "--chdir", cwd or "/app"),
            *("bash", "-c", command),
            env={**inherited, "TMPDIR": "/tmp", **(self._merge_env(env) or {})},
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
        )
        # As under Docker, a command goes on when nobody waits for it any more.
        stdout, stderr = await asyncio.wait_for(process.communicate(), timeout_sec)
        code = await process.wait()
        return ExecResult(stdout=stdout.decode(), stderr=stderr.decode(), return_code=code)

    @override
    async def upload_file(self, source_path: Path | str, target_path: str) -> None:
        shutil.copy(source_path, self._on_host(target_path))

    @override
    async def upload_dir(self, source_dir: Path | str, target_dir: str) -> None:
        shutil.copytree(source_dir, self._on_host(target_dir), dirs_exist_ok=True)

    @override
    async def download_file(self, source_path: str, target_path: Path | str) -> None:
        shutil.copy(self._on_host(source_path), target_path)

    @override
    async def download_dir(self, source_dir: str, target_dir: Path | str) -> None:
        shutil.copytree(self._on_host(source_dir), target_dir, dirs_exist_ok=True)

    def _on_host(self, path: str) -> Path:
        return self.root / path.lstrip("/")
