"""Koopman fits beside PyTorch, PyDMD and kooplearn (installs about 5 GB)."""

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


def report_times(bench: Bench, ours: Measured, peer: Measured, speedup: float) -> None:
    seconds = peer.number("seconds")
    bench.report("orrery: seconds, median of 3", ours.seconds)
    bench.report("orrery: GB beyond the mapped file", ours.gigabytes)
    bench.report("peer: seconds, without start-up", seconds)
    bench.report("peer: GB beyond the mapped file", peer.gigabytes)
    bench.report("times faster", seconds / ours.seconds, at_least=speedup)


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
    peer = bench.peer("torch_vamp", file)
    report_times(bench, ours, peer, speedup=4)
    losses = [epoch["validation"] for epoch in ours.reply["koopman"]["epochs"]]
    bench.report("orrery: best validation loss", min(losses))
    bench.report("peer: best validation loss", peer.number("loss"))


def dmd(bench: Bench) -> None:
    bench.heading("DMD of 20,000 snapshots of 4,096 values at rank 50, beside PyDMD")
    file = simulate(bench, "ks2d-chaotic-b", 20_000)
    ours = fit(bench, file, "--estimator principal-component --rank 50")
    peer = bench.peer("pydmd_exact", file, 50)
    report_times(bench, ours, peer, speedup=5)
    report_agreement(bench, ours, peer, most=1e-4)


def nystroem(bench: Bench) -> None:
    bench.heading("Nyström, 1,000 landmarks, 100,000 pairs, beside kooplearn")
    file = simulate(bench, "lorenz63", 100_001)
    ours = fit(bench, file, NYSTROEM)
    peer = bench.peer("kooplearn_nystroem", file, 1000, GAMMA, 10, 1e-6)
    report_times(bench, ours, peer, speedup=2)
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
    for compare in (neural, dmd, nystroem, million):
        compare(bench)
