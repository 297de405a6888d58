"""An atlas's steps, ensembles, search and start-up, beside qlroms and opinf."""

from collections.abc import Callable
from functools import partial
from statistics import mean, median

from bench.cases import CHAOTIC_B, TRAVELLING, Case, spread_starts
from bench.harness import Bench, Rival, load_into_page_cache
from bench.process import Measured

MEMBERS = 256


def fit(bench: Bench, case: Case, options: str) -> Measured:
    """Makes the newest version of the model m."""
    file = bench.recording(case)
    load_into_page_cache(file)
    return bench.orrery("fit", "atlas", "m", file, "--dt", case.dt, *options.split())


def seconds_a_step(run: Callable[[int], Measured], steps: int) -> float:
    """What a step adds to the time of a process: the median of three."""
    return median(run(steps + 1).seconds - run(1).seconds for _ in range(3)) / steps


def advance(bench: Bench, case: Case, command: str, steps: int) -> Measured:
    """Runs m from the first test snapshot, and writes only its last state."""
    options = f"--row {case.train} --steps {steps} --every {steps}"
    words = [*command.split(), "m", bench.recording(case), *options.split()]
    return bench.orrery(*words, "-o", bench.scratch / "last.npy")


def report_errors(bench: Bench, ours: float, rival: Rival | None, most: float) -> None:
    bench.report("orrery: held-out relative error", ours)
    if rival and rival.finished:
        ratio = ours / rival.finished.number("error")
        bench.report(f"that over {rival.name}'s", ratio, at_most=most)


def galerkin(bench: Bench, rank: int, speedup: float) -> None:
    case, every, steps = TRAVELLING, 10, 2000
    bench.heading(f"A Galerkin step on travelling, K = {case.clusters}, r = {rank}")
    bench.install("qlroms")
    options = f"--rows 0:{case.train} --clusters {case.clusters} --rank {rank}"
    fit(bench, case, f"{options} --dynamics galerkin --system ks2d-travelling")
    step = seconds_a_step(partial(advance, bench, case, "forecast"), 50_000)
    bench.report("orrery: microseconds", 1e6 * step)
    rival = bench.rival("qlroms_galerkin", bench.recording(case), every, rank, steps)
    if rival:
        bench.report(f"{rival.name}: microseconds", 1e6 * rival.seconds / steps)
        bench.report_speedup(rival, steps * step, speedup)
    error = bench.forecast_error("m", case, case.train, steps)
    report_errors(bench, error, rival, most=1.1)


def solver_step(bench: Bench) -> float:
    def solve(steps: int) -> Measured:
        settings = f"--set transient=0 --set dt={steps * CHAOTIC_B.dt} --steps 2"
        words = ["simulate", "ks2d-chaotic-b", *settings.split()]
        return bench.orrery(*words, "-o", bench.scratch / "solved.npy")

    return seconds_a_step(solve, 5000)


def learned(bench: Bench, clusters: int) -> None:
    case = CHAOTIC_B
    bench.heading(f"Learned steps on chaotic-b, K = {clusters}, r = {case.rank}")
    options = f"--rows 0:{case.train} --clusters {clusters} --rank {case.rank}"
    fit(bench, case, f"{options} --degree 2 --band 1.5")
    step = seconds_a_step(partial(advance, bench, case, "forecast"), 99_999)
    solver = solver_step(bench)
    bench.report("one step: microseconds", 1e6 * step)
    bench.report("a step of the FFTW solver: microseconds", 1e6 * solver)
    bench.report("times faster", solver / step, at_least=8)

    command = f"propagate --members {MEMBERS}"
    step = seconds_a_step(partial(advance, bench, case, command), 5000)
    # A multiplication and an addition for each coefficient, with no padding.
    flops = 2 * case.rank * (case.rank + 1) * (case.rank + 2) // 2
    gigaflops = MEMBERS * flops / step / 1e9
    peak = bench.peer("limits").number("float64")
    bench.report(f"an ensemble of {MEMBERS}: Gflop/s", gigaflops)
    bench.report("the peak of float64 GEMM: Gflop/s", peak)
    bench.report("share of the peak", gigaflops / peak, at_least=0.6)


def search(
    bench: Bench, case: Case, rows: int, piece: int, starts: int, steps: int
) -> None:
    bench.heading(f"The penalty search: {rows:,} of {case.name}, r = {case.rank}")
    bench.install("opinf")
    options = f"--rows 0:{rows} --clusters 1 --rank {case.rank} --degree 2"
    seconds = median(fit(bench, case, options).seconds for _ in range(3))
    bench.report("orrery: seconds, median of 3", seconds)
    file = bench.recording(case)
    rival = bench.rival("opinf_search", file, rows, case.rank, piece, starts, steps)
    if rival:
        bench.report_speedup(rival, seconds, at_least=5)
    error = mean(
        bench.forecast_error("m", case, row, steps)
        for row in spread_starts(rows, starts, steps)
    )
    report_errors(bench, error, rival, most=1)


def start_up(bench: Bench) -> None:
    bench.heading("A forecast of 10 steps as a whole process, K = 5, r = 25")
    fit(bench, TRAVELLING, "--rows 0:10000 --clusters 5 --rank 25")
    words = ["forecast", "m", bench.recording(TRAVELLING), "--steps", 10]
    output = bench.scratch / "ten.npy"
    ours = median(bench.orrery(*words, "-o", output).seconds for _ in range(21))
    theirs = median(bench.peer("import_sklearn").seconds for _ in range(5))
    bench.report("orrery: milliseconds, median of 21", 1e3 * ours)
    bench.report("importing scikit-learn: milliseconds, median of 5", 1e3 * theirs)
    bench.report("times faster", theirs / ours, at_least=10)


def run(bench: Bench) -> None:
    bench.run_cases(
        {
            "galerkin-25": partial(galerkin, bench, 25, speedup=10),
            "galerkin-50": partial(galerkin, bench, 50, speedup=3),
            "learned-1": partial(learned, bench, 1),
            "learned-10": partial(learned, bench, 10),
            "search-travelling": partial(
                search, bench, TRAVELLING, 100_000, piece=2000, starts=1, steps=2000
            ),
            "search-chaotic-b": partial(
                search, bench, CHAOTIC_B, 20_000, piece=200, starts=20, steps=200
            ),
            "start-up": partial(start_up, bench),
        },
        slow=("learned-1", "learned-10", "search-chaotic-b"),
    )
