"""Koopman fits beside PyTorch, PyDMD and kooplearn (installs about 5 GB)."""

from functools import partial
from pathlib import Path

import numpy as np

from bench.harness import Bench, load_into_page_cache
from bench.process import Measured

# A kernel this narrow leaves few of the 1,000 landmarks redundant.
GAMMA = 0.05
NYSTROEM = f"--features nystroem:1000 --gamma {GAMMA} --rank 10 --alpha 1e-6"


def simulate(bench: Bench, system: str, rows: int) -> Path:
    file = bench.scratch / f"{system}-{rows}.npy"
    bench.orrery("simulate", system, "--steps", rows, "-o", file)
    load_into_page_cache(file)
    return file


def fit(bench: Bench, file: Path, options: str) -> Measured:
    """The run of median time among three."""
    runs = [bench.orrery("fit", "koopman", "m", file, *options.split()) for _ in "abc"]
    return sorted(runs, key=lambda run: run.seconds)[1]


def compare(
    bench: Bench, ours: Measured, speedup: float, name: str, *words: object
) -> Measured | None:
    """Runs the peer `name`, and returns its run if it finished."""
    bench.report("orrery: seconds, median of 3", ours.seconds)
    bench.report("orrery: GB beyond the mapped file", ours.gigabytes)
    if rival := bench.rival(name, *words):
        bench.report_speedup(rival, ours.seconds, speedup)
    return rival.finished if rival else None


def report_agreement(bench: Bench, ours: Measured, peer: Measured, most: float) -> None:
    lines = ours.reply["koopman"]["spectrum"]
    found = np.array([complex(line["real"], line["imag"]) for line in lines])
    expected = np.array([complex(*value) for value in peer.reply["eigenvalues"]])
    gap = np.abs(expected[:, None] - found).min(axis=1).max()
    bench.report("furthest of the peer's eigenvalues from ours", gap, at_most=most)


def neural(bench: Bench) -> None:
    bench.heading("Neural features, 10,000 samples, 50 epochs, beside PyTorch")
    file = simulate(bench, "logistic", 10_000)
    ours = fit(bench, file, "--features neural --periodic --domain 0:1")
    peer = compare(bench, ours, 4, "torch_vamp", file)
    losses = [epoch["validation"] for epoch in ours.reply["koopman"]["epochs"]]
    bench.report("orrery: best validation loss", min(losses))
    if peer:
        bench.report("peer: best validation loss", peer.number("loss"))


def dmd(bench: Bench) -> None:
    bench.heading("DMD of 20,000 snapshots of 4,096 values at rank 50, beside PyDMD")
    file = simulate(bench, "ks2d-chaotic-b", 20_000)
    ours = fit(bench, file, "--estimator principal-component --rank 50")
    if peer := compare(bench, ours, 5, "pydmd_exact", file, 50):
        report_agreement(bench, ours, peer, most=1e-4)


def nystroem(bench: Bench) -> None:
    bench.heading("Nyström, 1,000 landmarks, 100,000 pairs, beside kooplearn")
    file = simulate(bench, "lorenz63", 100_001)
    ours = fit(bench, file, NYSTROEM)
    words = (file, 1000, GAMMA, 10, 1e-6)
    if peer := compare(bench, ours, 5, "kooplearn_nystroem", *words):
        report_agreement(bench, ours, peer, most=1e-2)


def million(bench: Bench) -> None:
    bench.heading("The same on a million pairs")
    file = simulate(bench, "lorenz63", 1_000_001)
    ours = bench.orrery("fit", "koopman", "m", file, *NYSTROEM.split())
    bench.report("seconds", ours.seconds)
    gigabytes = ours.gigabytes + file.stat().st_size / 1e9
    bench.report("GB, with the mapped file", gigabytes, at_most=0.5)


def run(bench: Bench) -> None:
    bench.install("torch", "pydmd", "kooplearn")
    cases = (neural, dmd, nystroem, million)
    bench.run_cases({case.__name__: partial(case, bench) for case in cases})
