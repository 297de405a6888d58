"""Atlases fitted with no options, and how long their forecasts hold."""

from typing import Any

from bench.cases import CHAOTIC_B, TRAVELLING, Case
from bench.harness import Bench, load_into_page_cache
from bench.process import Measured


def fit(bench: Bench, case: Case, name: str, options: str = "") -> Measured:
    file = bench.recording(case)
    load_into_page_cache(file)
    words = f"--rows 0:{case.train} --dt {case.dt} {options}".split()
    fitted = bench.orrery("fit", "atlas", name, file, *words)
    print(f"  chose {'; '.join(fitted.reply['choices']) or 'nothing'}")
    return fitted


def forecasts(bench: Bench, case: Case, name: str, window: str) -> dict[str, Any]:
    file = bench.recording(case)
    scores = bench.orrery("evaluate", name, "--on", file, *window.split())
    return dict(scores.reply["models"][0]["forecast"])


def travelling(bench: Bench) -> None:
    bench.heading("Travelling, no options: the 3,000 test steps")
    bench.report("seconds to fit", fit(bench, TRAVELLING, "wave").seconds)
    window = f"--rows {TRAVELLING.train - 1}: --steps 3000"
    error = forecasts(bench, TRAVELLING, "wave", window)["mean_relative_error"]
    bench.report("mean relative error", error or float("inf"), at_most=0.002)


def chaotic(bench: Bench) -> None:
    case = CHAOTIC_B
    window = f"--rows {case.train}: --steps 2000 --starts 21"
    bench.heading("Chaotic-b, no options: 19 runs of 4,000 steps")
    fitted = fit(bench, case, "free")
    bench.report("seconds to fit", fitted.seconds, at_most=32)
    bench.report("GB beyond the mapped file", fitted.gigabytes, at_most=1.5)
    longer = f"--rows {case.train}: --steps 4000 --starts 19"
    free = forecasts(bench, case, "free", longer)
    bench.report("median horizon", free["relative_horizon"], at_least=20)
    bench.report("share of runs that diverge", free["diverged"], at_most=0)

    bench.heading("Chaotic-b, K = 10, r = 50: 21 runs of 2,000 steps")
    fixed = "--clusters 10 --rank 50"
    fit(bench, case, "galerkin", f"{fixed} --dynamics galerkin --system ks2d-chaotic-b")
    galerkin = forecasts(bench, case, "galerkin", window)
    bench.report("Galerkin: median horizon", galerkin["relative_horizon"])
    bench.report("Galerkin: share of runs that diverge", galerkin["diverged"])
    bench.report("learned: seconds to fit", fit(bench, case, "fixed", fixed).seconds)
    learned = forecasts(bench, case, "fixed", window)
    horizon = learned["relative_horizon"]
    bench.report("learned: median horizon", horizon, galerkin["relative_horizon"])
    bench.report("learned: share of runs that diverge", learned["diverged"], at_most=0)

    bench.heading("Chaotic-b, --rank 50 --curved")
    bench.report(
        "seconds to fit", fit(bench, case, "curved", "--rank 50 --curved").seconds
    )
    rows = f"{case.train}:{case.train + 5000}"
    projected = bench.orrery("project", "curved", bench.recording(case), "--rows", rows)
    bench.report(
        "relative error", projected.number("mean_relative_error"), at_most=0.005
    )


def run(bench: Bench) -> None:
    travelling(bench)
    if bench.slow:
        chaotic(bench)
