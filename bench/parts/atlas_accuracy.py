"""Projection and forecast errors of an atlas on the travelling wave."""

import numpy as np

from bench.cases import TRAVELLING as CASE
from bench.cases import snapshots
from bench.harness import Bench
from bench.process import Measured

DIVERGED = 3


def fit(bench: Bench, model: str, clusters: int, every: int, dynamics: str) -> Measured:
    options = (
        f"--rows 0:{CASE.train}:{every} --dt {CASE.dt} --clusters {clusters} "
        f"--rank {CASE.rank} --dynamics {dynamics}"
    )
    return bench.orrery("fit", "atlas", model, bench.recording(CASE), *options.split())


def project(bench: Bench, model: str, every: int) -> Measured:
    rows = f"{CASE.train}:{CASE.rows}:{every}"
    return bench.orrery("project", model, bench.recording(CASE), "--rows", rows)


def forecast_error(bench: Bench, model: str) -> float:
    """The mean relative error from the first test snapshot over all the others."""
    file, output = bench.recording(CASE), bench.scratch / "forecast.npy"
    truth = snapshots(file)[CASE.train + 1 :]
    options = f"--rows {CASE.train}:{CASE.train + 1} --steps {len(truth)}"
    command = ["forecast", model, file, *options.split(), "-o", output]
    if bench.orrery(*command, statuses=(0, DIVERGED)).status == DIVERGED:
        return float("inf")
    errors = np.linalg.norm(snapshots(output) - truth, axis=1)
    return float(np.mean(errors / np.linalg.norm(truth, axis=1)))


def run(bench: Bench) -> None:
    bench.heading("Travelling, every 10th training and 5th test snapshot, r = 25")
    fit(bench, "global", clusters=1, every=10, dynamics="none")
    error = project(bench, "global", every=5).number("mean_squared_error")
    bench.report("projection MSE, K = 1", error, at_least=1.3743, at_most=1.3745)
    fit(bench, "local", CASE.clusters, every=10, dynamics="none")
    error = project(bench, "local", every=5).number("mean_squared_error")
    bench.report("projection MSE, K = 5", error, at_most=0.0115)

    bench.heading("Travelling, all snapshots, K = 5, r = 25, learned dynamics")
    seconds = fit(bench, "full", CASE.clusters, every=1, dynamics="learned").seconds
    bench.report("seconds to fit", seconds)
    error = project(bench, "full", every=1).number("mean_relative_error")
    bench.report("relative projection error", error, at_most=0.00105)
    bench.report(
        "relative forecast error", forecast_error(bench, "full"), at_most=0.003
    )
