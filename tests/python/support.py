"""The real program, and data whose future is known."""

import json
import os
import re
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = os.environ.setdefault("ORRERY_PROGRAM", str(ROOT / "build/orrery"))
TOKEN = "a-token-for-the-tests"
DT = 0.1
STRICT = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"]
SANITIZED = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
FAMILIES = {
    "atlas": {"clusters": 1, "rank": 2, "degree": 1},
    "cnm": {"clusters": 12, "order": 1},
    "koopman": {"rank": 2, "delays": 1},
}


def wave(rows, shape=(3, 4), first=0):
    """A travelling wave of angular frequency 3: linear, and of rank 2."""
    times = DT * np.arange(first, first + rows)
    phases = np.linspace(0, 5, np.prod(shape, dtype=int))
    return np.sin(3 * times[:, None] + phases).reshape(rows, *shape)


def command(store, *words):
    """Runs the command line on a store, and returns its JSON."""
    line = [PROGRAM, "--store", store, "--json", *map(str, words)]
    return json.loads(subprocess.run(line, stdout=subprocess.PIPE, check=True).stdout)


@contextmanager
def serving(store, *flags):
    """Runs `orrery serve` on free ports, and gives the addresses that it prints."""
    with subprocess.Popen(
        [PROGRAM, "serve", "--json", "--store", store, "--grpc", "127.0.0.1:0", *flags],
        env=os.environ | {"ORRERY_TOKEN": TOKEN, "ORRERY_HTTP": "127.0.0.1:0"},
        stdout=subprocess.PIPE,
    ) as server:
        try:
            yield json.loads(server.stdout.readline())
        finally:
            server.terminate()
    assert server.returncode == 0


def examples(page, language):
    """The code blocks of a page of the manual."""
    text = (ROOT / "docs" / page).read_text()
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


class Shell:
    def __init__(self, folder):
        self.folder = folder

    def __call__(self, line):
        return command(self.folder / "store", *line.split())

    def forecast(self, line):
        self(f"forecast {line} -o out.npy")
        return np.load("out.npy")

    def refuses(self, line, cause):
        words = [PROGRAM, "--store", self.folder / "store", *line.split()]
        done = subprocess.run(words, capture_output=True, text=True, check=False)
        assert done.returncode == 2, done.stderr
        assert re.search(cause, done.stderr), done.stderr
