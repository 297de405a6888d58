"""The shell examples of the README and the manual run, and their links lead somewhere.

Each page's examples are one script, in a folder that holds the files that they
name. The REST, Python, grpcurl and UM-Bridge examples are checked beside those
interfaces' own tests.
"""

import os
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import PROGRAM, ROOT, examples, wave

PAGES = ["../README.md", *sorted(page.name for page in (ROOT / "docs").glob("*.md"))]

# An example that has one of these runs elsewhere, or needs what a test lacks.
ELSEWHERE = [
    "./run demo",  # It would run this test.
    "grpcurl",  # test_grpcurl.py
    "api ",  # rest_test.cc
    "loop.c",  # test_embedding.py
    " cylinder ",  # test_meshes.py
    "docker ",
    "kubectl ",
]

# `orrery serve` goes into the background, and ends with the script.
PRELUDE = r"""
set -euo pipefail
trap 'kill $(jobs -p) 2>/dev/null || true; wait' EXIT
orrery() {
  [[ $1 == serve ]] || { "$ORRERY_PROGRAM" "$@"; return; }
  if [[ -n ${server:-} ]]; then kill "$server"; wait "$server"; fi
  : >served
  "$ORRERY_PROGRAM" "$@" >served &
  server=$!
  until [[ -s served ]]; do kill -0 "$server"; sleep 0.05; done
}
"""

QUICK = "--clusters 2 --rank 2 --degree 1"
# What a page takes for granted.
SETUP = {
    "atlas.md": f"""
        orrery fit atlas wake wake.npy --dt 0.1 --rows :8000 {QUICK}
        orrery simulate ks2d-travelling --steps 1000 -o wave.npz""",
    "cnm.md": """
        orrery simulate lorenz63 --steps 8000 -o lorenz.npz
        orrery simulate lorenz63 --steps 1000 --set transient=500 -o held_out.npz
        for rho in 28 32 40 44; do
          orrery simulate lorenz63 --steps 3000 --set rho=$rho -o r$rho.npz
        done""",
    "evaluate.md": f"""
        orrery fit atlas wake wake.npy {QUICK}
        orrery fit cnm wake-cnm wake.npy --clusters 8
        orrery fit koopman wake-dmd wake.npy --rank 2 --delays 1""",
    "export.md": f"""
        orrery fit atlas wake wake.npy {QUICK}
        orrery fit auto tank rig.csv --inputs valve
        seq 50 >weights.csv""",
    "inputs.md": f"""
        fmpy() {{ {sys.executable} -m fmpy "$@"; }}
        for rho in 28 32 40 44; do
          orrery simulate lorenz63 --steps 600 --set rho=$rho -o r$rho.npz
        done""",
    "reports.md": f"""
        orrery fit atlas wake wake.npy {QUICK}
        orrery fit atlas wake wake.npy {QUICK} --overlap 1.2""",
    "server.md": """
        openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes \
          -subj /CN=localhost -addext subjectAltName=DNS:localhost,IP:127.0.0.1 \
          -keyout host.key -out host.pem
        cp host.pem ca.pem
        echo a-token-for-the-manual >token
        export ORRERY_TOKEN=$(cat token)""",
    "store.md": """
        export ORRERY_TOKEN=a-token-for-the-manual
        orrery serve""",
    "umbridge.md": f"""
        orrery fit atlas wave wake.npy {QUICK}
        orrery fit atlas wake wake.npy {QUICK}
        orrery alias wake best""",
}


def shell_examples(page):
    blocks = examples(page, "sh")
    return [text for text in blocks if not any(mark in text for mark in ELSEWHERE)]


def free_ports(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [each.getsockname()[1] for each in sockets]
    for each in sockets:
        each.close()
    return ports


def write_recordings(folder):
    np.save(folder / "wake.npy", wave(9000, (5, 6)))
    np.save(folder / "other.npy", wave(600, (5, 6), first=9000))
    shutil.copy(folder / "other.npy", folder / "test.npy")
    np.savetxt(folder / "probe.csv", wave(500, (1,)))
    hours = pd.date_range("2026-03-01", periods=600, freq="h", name="date")
    log = wave(600, (2,)) + np.random.default_rng(0).normal(0, 0.1, (600, 2))
    pd.DataFrame(log, hours, ["load", "temperature"]).to_csv(folder / "log.csv")
    walk = np.sin(np.random.default_rng(0).normal(0, 0.1, (1200, 2)).cumsum(axis=0))
    table = np.column_stack([np.arange(len(walk)), walk])
    np.savetxt(folder / "COLVAR", table, header="FIELDS time p.x p.y", comments="#! ")
    valve = np.random.default_rng(0).uniform(0, 1, 1000)
    rig = np.column_stack([valve, np.convolve(valve, 0.5 ** np.arange(60))[:1000]])
    np.savetxt(folder / "rig.csv", rig, delimiter=",", header="valve,level")
    np.savetxt(folder / "plan.csv", valve[:50], header="valve")


@pytest.mark.parametrize("page", [page for page in PAGES if shell_examples(page)])
def test_shell_examples(page, tmp_path):
    write_recordings(tmp_path)
    (tmp_path / "build").symlink_to(Path(PROGRAM).parent)
    script = "\n".join([PRELUDE, SETUP.get(page, ""), *shell_examples(page)])
    if page == "tutorial.md":
        (example,) = examples(page, "python")
        script += f"{sys.executable} - <<'END'\n{example}assert len(later) == 50\nEND\n"
    grpc, http = (str(port) for port in free_ports(2))
    # Everything stays on loopback, on ports of its own.
    for written, meant in {
        "./run build --mpi": "",
        "./run ": "orrery ",
        "./models &": "./models",
        "serve &": "serve",
        "0.0.0.0": "127.0.0.1",
        "host.example": "127.0.0.1",
        ":7420": f":{grpc}",
        ":7421": f":{http}",
    }.items():
        script = script.replace(written, meant)
    environment = {
        "PATH": os.environ["PATH"],
        "HOME": str(tmp_path),
        "ORRERY_PROGRAM": PROGRAM,
        "ORRERY_GRPC": f"127.0.0.1:{grpc}",
        "ORRERY_HTTP": f"127.0.0.1:{http}",
    }
    done = subprocess.run(
        ["bash", "-xc", script],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr[-3000:]


def test_an_export_gives_states(tmp_path, monkeypatch, models):
    monkeypatch.chdir(tmp_path)
    model = models["atlas"]
    model.export("model.npz")
    projected = model.project(wave(1))
    found = {"k": projected.cluster[0], "coordinates": projected.coordinates[0]}
    (example,) = examples("store.md", "python")
    exec(example, found)
    np.testing.assert_allclose(found["state"], wave(1).ravel(), atol=1e-6)


def anchors(file):
    headings = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE)
    return {
        re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-") for text in headings
    }


def test_the_readme_lists_every_page():
    index = (ROOT / "README.md").read_text()
    assert [page for page in PAGES[1:] if f"(docs/{page})" not in index] == []


@pytest.mark.parametrize("page", [*PAGES, "../CHANGELOG.md"])
def test_links(page):
    file = (ROOT / "docs" / page).resolve()
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", file.read_text()):
        path, _, anchor = link.partition("#")
        target = file.parent / path if path else file
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link
