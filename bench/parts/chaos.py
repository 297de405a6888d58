"""Default atlases of chaotic flows and fields, beside a polynomial and a reservoir."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from statistics import geometric_mean, mean, median

import numpy as np
from scipy.io import loadmat

from bench import flows
from bench.cases import Array
from bench.harness import DIVERGED, Bench

# Each view of a flow: its share of noise, and how many columns it keeps.
VIEWS = {
    "clean": (0, 4),
    "1% noise": (0.01, 4),
    "5% noise": (0.05, 4),
    "first column": (0, 1),
}
PEERS = ("polynomial", "reservoir")


def forecast(bench: Bench, file: Path, row: int, steps: int) -> Array:
    output = bench.scratch / "next.npy"
    words = ["--row", row, "--steps", steps, "-o", output]
    bench.orrery("forecast", "m", file, *words, statuses=(0, DIVERGED))
    return np.asarray(np.load(output))


def forecast_by(bench: Bench, name: str, file: Path) -> tuple[float, Sequence[Array]]:
    """The seconds to fit, and the forecast from each start."""
    if name in PEERS:
        output = bench.scratch / "peer.npy"
        run = bench.peer("flow_forecasters", name, file, output)
        return run.number("seconds"), np.load(output)
    fit = bench.orrery("fit", "atlas", "m", file, "--rows", f":{flows.TRAIN}")
    return fit.seconds, [
        forecast(bench, file, row, flows.STEPS) for row in flows.STARTS
    ]


def compare(
    bench: Bench, title: str, all_flows: list[flows.Flow], least: Sequence[float | None]
) -> None:
    file = bench.scratch / "flow.npy"
    names = [
        "Orrery",
        *(peer for peer in PEERS if bench.peers is None or peer in bench.peers),
    ]
    for (view, (share, columns)), target in zip(VIEWS.items(), least, strict=True):
        bench.heading(f"{len(all_flows)} flows of {title}, {view}")
        times, seconds = defaultdict(list), defaultdict(list)
        for flow in all_flows:
            truth = flow.states[:, :columns]
            deviations = truth.std(axis=0)
            np.save(file, np.random.default_rng(1).normal(truth, share * deviations))
            for name in names:
                spent, runs = forecast_by(bench, name, file)
                valid = median(
                    flows.valid_steps(run, truth[row + 1 :], deviations)
                    for run, row in zip(runs, flows.STARTS, strict=True)
                )
                times[name].append(max(valid, 1) / flow.lyapunov_rows)
                seconds[name].append(spent)
            print(
                f"  {flow.name:<24}",
                *(f"{times[name][-1]:8.2f}" for name in names),
                flush=True,
            )
        for name in names:
            bench.report(
                f"{name}: Lyapunov times, geometric mean",
                geometric_mean(times[name]),
                at_least=None if name in PEERS else target,
            )
            bench.report(f"{name}: mean seconds to fit", mean(seconds[name]))


def recorded(bench: Bench) -> None:
    if file := bench.public_file("chaos.npz"):
        compare(bench, "chaos.npz", flows.recorded_flows(file), (18, 3.3, 1.6, 2))


def others(bench: Bench) -> None:
    compare(bench, "dysts", flows.dysts_flows(bench.data, every=9), [None] * 4)


def fit(bench: Bench, title: str, file: Path, rows: int, *words: object) -> None:
    fitted = bench.orrery("fit", "atlas", "m", file, "--rows", f":{rows}", *words)
    bench.heading(f"{title}\n  chose {fitted.reply['choices'][0].split(':')[0]}")
    bench.report("seconds to fit", fitted.seconds)


def fields(bench: Bench) -> None:
    file, lattice = bench.scratch / "field.npy", flows.lorenz96(7000)
    turn = np.linalg.qr(np.random.default_rng(1).normal(size=(40, 40)))[0]
    for title, states, dt, steps, least in (
        ("1-D Kuramoto-Sivashinsky", flows.kuramoto_sivashinsky(9000), 0.25, 2000, 80),
        ("Lorenz-96", lattice, 0.025, 600, None),
        ("Lorenz-96 in turned axes", lattice @ turn, 0.025, 600, 2),
    ):
        np.save(file, states)
        fit(bench, title, file, 4000, "--dt", dt)
        window = ["--rows", "4000:", "--steps", steps, "--starts", 11]
        scores = bench.orrery("evaluate", "m", "--on", file, *window).reply
        bench.report(
            "median horizon", scores["models"][0]["forecast"]["horizon"], least
        )
    for name, key, rows in (("ks1d.mat", "uu", 200), ("burgers.mat", "usol", 50)):
        if public := bench.public_file(name):
            states = loadmat(public)[key].real.T
            fit(bench, f"{name} from {rows} rows", public, rows)
            error = (
                forecast(bench, public, rows - 1, len(states) - rows) - states[rows:]
            )
            spread = np.linalg.norm(states[rows:] - states[:rows].mean(axis=0))
            bench.report(
                "error over the mean's",
                float(np.linalg.norm(error) / spread),
                at_most=0.01,
            )


def wake(bench: Bench) -> None:
    if not (public := bench.public_file("vonKarman_a.dat")):
        return
    clean, file = np.loadtxt(public)[:, 1:], bench.scratch / "wake.npy"

    def amplitude(states: Array) -> float:
        return float(np.linalg.norm(states[-200:, :2], axis=1).mean())

    for seed in range(3):
        np.save(
            file, np.random.default_rng(seed).normal(clean, 0.05 * clean.std(axis=0))
        )
        fit(bench, f"The growing wake with 5% noise, seed {seed}", file, len(clean))
        final = amplitude(forecast(bench, file, 620, len(clean) - 621))
        bench.report(
            "error of the final amplitude",
            abs(final / amplitude(clean) - 1),
            at_most=0.05,
        )


def run(bench: Bench) -> None:
    bench.install("reservoirpy", "scikit-learn", "matplotlib", "tqdm")
    bench.install("--no-deps", "dysts")
    cases = (recorded, others, fields, wake)
    bench.run_cases({case.__name__: partial(case, bench) for case in cases})
