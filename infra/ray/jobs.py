"""Sending a command to a cluster as a Ray job, with the code, and following it."""

import asyncio
import json
import logging
import os
import shlex
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from components.base.errors import InputError
from components.base.lazy import lazy_imports
from components.base.progress import note
from infra.ray import sharing
from infra.ray.runtime import CODE_ROOT, configure_ray, is_verbose

with lazy_imports():
    import aiohttp
    import ray
    from ray.job_submission import JobSubmissionClient


_PACKAGES = ("reelcap", "workflows", "tuning", "infra", "components")
_DEFAULT_ADDRESS = "http://127.0.0.1:8265"


class Ended(NamedTuple):
    exit_code: int
    last_line: str  # of its log


class JobServer:
    def __init__(self, address: str | None) -> None:
        named = os.environ.get("RAY_API_SERVER_ADDRESS") or os.environ.get("RAY_ADDRESS", "")
        self.address = address or (named if named.startswith("http") else _DEFAULT_ADDRESS)
        if not self.address.startswith(("http://", "https://")):
            raise InputError(
                f"--address is {self.address}. Give the dashboard's, as in {_DEFAULT_ADDRESS}."
            )
        # Ray would let these two overrule the argument.
        os.environ |= {"RAY_ADDRESS": self.address, "RAY_API_SERVER_ADDRESS": self.address}
        configure_ray()
        logging.disable(logging.NOTSET if is_verbose() else logging.WARNING)
        with self._answering():
            self._client: Any = JobSubmissionClient(self.address)

    def require_visible(self, read: Sequence[Path], written: Sequence[Path]) -> None:
        """Asks the cluster itself, since a disk may well be mounted on both sides."""
        if not (paths := [*read, *written]):
            return
        with sharing.evidence_of(read, written) as evidence:
            job_id = self.submit(["infra.ray.sharing", json.dumps(evidence)], {}, {})
            ended = self.follow(job_id, show=False)
        if ended.exit_code:
            raise InputError(
                f"The cluster can't run reelcap ({ended.last_line}). Install its dependencies on "
                "every node, or use the image that the Dockerfile builds."
            )
        for number in json.loads(ended.last_line):
            raise sharing.refusal(paths[number], f"the cluster at {self.address}")

    def submit(
        self, module: Sequence[str], files: Mapping[str, str], environment: Mapping[str, str]
    ) -> str:
        """`module` is what follows `python -m`, and `files` are texts by their paths in the job."""
        with tempfile.TemporaryDirectory(prefix="reelcap-job-") as folder, self._answering():
            for package in _PACKAGES:
                ignored = shutil.ignore_patterns("__pycache__", ".*")
                shutil.copytree(CODE_ROOT / package, Path(folder, package), ignore=ignored)
            for name, text in files.items():
                Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, name).write_text(text, encoding="utf-8")
            job_id: str = self._client.submit_job(
                entrypoint=shlex.join(["python", "-m", *module]),
                runtime_env={
                    "working_dir": folder,
                    # Time to save what is done, when the job is stopped.
                    "env_vars": {"RAY_JOB_STOP_WAIT_TIME_S": "30", **environment},
                },
            )
        return job_id

    def follow(self, job_id: str, show: bool = True) -> Ended:
        async def relay() -> None:
            async for lines in self._client.tail_job_logs(job_id):
                print(lines, end="", file=sys.stderr, flush=True)

        with self._answering(f" Job {job_id} is not stopped by this."):
            if show:
                asyncio.run(relay())
            while not (info := self._client.get_job_info(job_id)).status.is_terminal():
                time.sleep(0.3)
            last_line = self._client.get_job_logs(job_id).rstrip().rpartition("\n")[2]
        code = info.driver_exit_code
        if info.status == "STOPPED":
            code = 130
        elif code is None:  # it never started, or its node died
            note(info.message or "")
            code = int(info.status != "SUCCEEDED")
        return Ended(128 - code if code < 0 else code, last_line)

    @contextmanager
    def _answering(self, remark: str = "") -> Iterator[None]:
        try:
            yield
        except ray.exceptions.AuthenticationError:
            raise InputError(
                f"Ray at {self.address} needs its token. Put it in ~/.ray/auth_token or "
                "RAY_AUTH_TOKEN. For a cluster that has none, set RAY_AUTH_MODE=disabled."
            ) from None
        except (OSError, RuntimeError, aiohttp.ClientError) as error:
            raise InputError(
                f"Ray's job server at {self.address} doesn't answer ({error}). Check --address, "
                f"and that `ray dashboard` or `kubectl port-forward` is running.{remark}"
            ) from None
