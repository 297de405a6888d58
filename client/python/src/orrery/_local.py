"""A server that lives as long as its owner."""

import json
import os
import secrets
import subprocess
import tempfile
import weakref
from pathlib import Path

from orrery import _program

# Runs the server until standard input gives a line or ends. It ends also when Python
# is killed, as a notebook's kernel is on a restart, so that nothing is left behind.
# `kill 0` reaches only the session that is made for this script.
_KEEPER = """
folder=$1; shift
"$@" &
exec >&-
read -r line
trap '' TERM; kill 0; wait
rm -rf -- "$folder"
"""


def _stop(keeper: subprocess.Popen[bytes], owner: int) -> None:
    if os.getpid() == owner:  # A forked child leaves its parent's server alone.
        keeper.communicate(b"\n")


class LocalServer:
    """`orrery serve` on a free port of loopback, with a token that only we know."""

    def __init__(
        self,
        store: str | os.PathLike[str] | None,
        program: str | os.PathLike[str] | None,
        threads: int | None,
    ) -> None:
        command = [*_program.find(program), "serve", "--json", "--grpc", "127.0.0.1:0"]
        folder = Path(tempfile.mkdtemp(prefix="orrery-"))
        command += ["--store", str(Path(store or folder / "store").expanduser())]
        if threads is not None:
            command += ["--threads", str(threads)]
        self.token = secrets.token_hex(32)
        environment = _program.own_environment()
        environment |= {"ORRERY_TOKEN": self.token, "ORRERY_HTTP": "off"}

        with (folder / "log").open("w+") as log:
            keeper = subprocess.Popen(
                ["/bin/sh", "-c", _KEEPER, "sh", str(folder), *command],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env=environment,
                start_new_session=True,  # Ctrl-C is for the job, not the server.
            )
            self._finalizer = weakref.finalize(self, _stop, keeper, os.getpid())
            printed = keeper.stdout.readline() if keeper.stdout else b""
            if not printed:
                self.stop()
                log.seek(0)
                raise RuntimeError(f"the server did not start: {log.read().strip()}")
        self.address: str = json.loads(printed)["grpc"]

    def stop(self) -> None:
        self._finalizer()
