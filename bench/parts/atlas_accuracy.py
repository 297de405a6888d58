"""Projection and forecast errors of an atlas on the travelling wave."""

from bench.cases import TRAVELLING as CASE
from bench.harness import Bench
from bench.process import Measured


def fit(bench: Bench, model: str, clusters: int, every: int, dynamics: str) -> Measured:
    options = (
        f"--rows 0:{CASE.train}:{every} --dt {CASE.dt} --clusters {clusters} "
        f"--rank {CASE.rank} --dynamics {dynamics}"
    )
    return bench.orrery("fit", "atlas", model, bench.recording(CASE), *options.split())


def project(bench: Bench, model: str, every: int) -> Measured:
    rows = f"{CASE.train}:{CASE.rows}:{every}"
    return bench.orrery("project", model, bench.recording(CASE), "--rows", rows)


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
    error = bench.forecast_error("full", CASE, CASE.train, CASE.rows - CASE.train - 1)
    bench.report("relative forecast error", error, at_most=0.003)
