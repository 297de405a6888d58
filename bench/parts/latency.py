"""A small Project beside a health check, on both ports, idle and during a fit."""

import json
import os
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bench.cases import Array
from bench.harness import ROOT, Bench
from bench.process import ProcessError

CALLS = 3000
WARM_UP = 200
STATE = [-5.9, -5.5, 24.6]
TOKEN = "bench"
ENVIRONMENT = {"PATH": os.defpath, "ORRERY_TOKEN": TOKEN}


@dataclass(frozen=True)
class Server:
    grpc: str
    # One connection, used without a library so that the client adds little.
    http: socket.socket
    pid: int

    def resident_bytes(self) -> int:
        pages = Path(f"/proc/{self.pid}/statm").read_text().split()[1]
        return int(pages) * os.sysconf("SC_PAGE_SIZE")

    def exchange(self, request: bytes) -> bytes:
        self.http.sendall(request)
        reply = b""
        while not reply.endswith(b"}\n"):
            piece = self.http.recv(1 << 16)
            if not piece:
                raise ProcessError("the server closed the connection")
            reply += piece
        if not reply.startswith(b"HTTP/1.1 200"):
            raise ProcessError(reply.decode())
        return reply

    def ask(self, route: str, body: object = None) -> dict[str, Any]:
        reply = self.exchange(encode(route, body))
        return dict(json.loads(reply.split(b"\r\n\r\n")[1]))


def encode(route: str, body: object = None) -> bytes:
    text = "" if body is None else json.dumps(body)
    return (
        f"{route} HTTP/1.1\r\nHost: bench\r\nAuthorization: Bearer {TOKEN}\r\n"
        f"Content-Length: {len(text)}\r\n\r\n{text}"
    ).encode()


@contextmanager
def serving(bench: Bench) -> Iterator[Server]:
    flags = ["--json", "--grpc", "127.0.0.1:0", "--http", "127.0.0.1:0", "--store"]
    command = [str(ROOT / "build/orrery"), "serve", *flags, f"{bench.scratch}/store"]
    with (
        (bench.scratch / "log").open("w") as log,
        subprocess.Popen(
            command, env=ENVIRONMENT, stdout=subprocess.PIPE, stderr=log
        ) as process,
    ):
        try:
            assert process.stdout is not None
            where = json.loads(process.stdout.readline())
            host, port = where["http"].split(":")
            with socket.create_connection((host, int(port))) as connection:
                yield Server(where["grpc"], connection, process.pid)
        finally:
            process.terminate()


def time_rest(server: Server) -> Array:
    """The seconds (calls, 2) of a health check and of a projection, in turns."""
    requests = [
        encode("GET /healthz"),
        encode("POST /v1/models/lorenz:project", {"states": [STATE]}),
    ]
    seconds = []
    for request in requests * (WARM_UP + CALLS):
        start = time.perf_counter()
        server.exchange(request)
        seconds.append(time.perf_counter() - start)
    return np.reshape(seconds, (-1, 2))[WARM_UP:]


def time_grpc(server: Server) -> Array:
    """The same over gRPC."""
    words = [ROOT / "build/bench/grpc_latency", server.grpc, "lorenz", WARM_UP + CALLS]
    lines = subprocess.check_output([*map(str, [*words, *STATE])], env=ENVIRONMENT)
    return np.loadtxt(lines.splitlines())[WARM_UP:]


def run(bench: Bench) -> None:
    file = bench.scratch / "lorenz.npy"
    bench.orrery("simulate", "lorenz63", "--steps", 400_000, "-o", file)
    bench.orrery("data", "add", "lorenz", file)
    small = ["--rows", "0:5000", "--clusters", 8, "--rank", 3]
    bench.orrery("fit", "atlas", "lorenz", file, *small)
    long_fit = {"datasets": ["lorenz"], "atlas": {"effort": 100}}
    with serving(bench) as server:
        for name, measure in (("REST", time_rest), ("gRPC", time_grpc)):
            bench.heading(f"{name}: one state of 3 values, {CALLS:,} calls of each")
            health, project = np.median(measure(server), axis=0)
            bench.report("health check: median microseconds", 1e6 * health)
            bench.report("Project: median microseconds", 1e6 * project)
            bench.report("Project over health check", project / health, at_most=1.5)

            job = server.ask("POST /v1/models/busy:fit", long_fit)["id"]
            tail = float(np.quantile(measure(server)[:, 1], 0.99))
            if server.ask(f"POST /v1/jobs/{job}:cancel")["state"] != "RUNNING":
                raise ProcessError("the fit did not last as long as the calls")
            server.ask(f"GET /v1/jobs/{job}:watch")
            bench.report("during a fit: 99th percentile, microseconds", 1e6 * tail)
            bench.report("that over the idle median", tail / project, at_most=20)
