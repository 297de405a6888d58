"""Runs a whole process, and measures its time and memory."""

import json
import os
import re
import select
import shlex
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SAMPLE_SECONDS = 0.01


class ProcessError(Exception):
    """A measured process did not do its job."""


@dataclass(frozen=True)
class Measured:
    seconds: float
    # The peak of RssAnon, which leaves out mapped files.
    gigabytes: float
    status: int
    # The JSON object that the process printed; empty if a signal ended it.
    reply: dict[str, Any]

    def number(self, key: str) -> float:
        """The value of a key of the reply, at the least depth that has it."""
        for value in _values_of(key, self.reply):
            return float("nan" if value is None else value)
        raise ProcessError(f"no '{key}' in {self.reply}")


def _values_of(key: str, reply: dict[str, Any]) -> Iterator[Any]:
    objects = [reply]
    for found in objects:
        if key in found:
            yield found[key]
        objects += [value for value in found.values() if isinstance(value, dict)]


def _anonymous_bytes(pid: int) -> int:
    status = Path(f"/proc/{pid}/status").read_text()
    found = re.search(r"^RssAnon:\s*(\d+) kB", status, re.MULTILINE)
    return 1024 * int(found[1]) if found else 0


def _peak_until_exit(pid: int) -> int:
    peak = 0
    with os.fdopen(os.pidfd_open(pid)) as exited:
        while not select.select([exited], [], [], SAMPLE_SECONDS)[0]:
            peak = max(peak, _anonymous_bytes(pid))
    return peak


def measure(
    command: Sequence[object],
    environment: Mapping[str, str],
    statuses: Sequence[int] = (0,),
) -> Measured:
    """Runs a command that prints one JSON object and exits with one of `statuses`."""
    words = [str(word) for word in command]
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        with subprocess.Popen(words, env=environment, stdout=out, stderr=errors) as job:
            peak = _peak_until_exit(job.pid)
        seconds = time.perf_counter() - start
        out.seek(0)
        errors.seek(0)
        if job.returncode not in statuses:
            raise ProcessError(
                f"{shlex.join(words)} ended with {job.returncode}\n{errors.read()}"
            )
        reply = json.load(out) if job.returncode >= 0 else {}
        return Measured(seconds, peak / 1e9, job.returncode, reply)
