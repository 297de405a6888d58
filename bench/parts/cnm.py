"""Network models of Lorenz-63: speed beside scikit-learn, and long-run statistics."""

from pathlib import Path
from statistics import median

import numpy as np

from bench.cases import Array
from bench.harness import Bench

ROWS = 57_000
LAGS = 600
CLUSTERS = 50
SEEDS = range(5)


def simulate(bench: Bench, rho: int, rows: int) -> Path:
    file = bench.scratch / f"lorenz-{rho}-{rows}.npy"
    bench.orrery(
        "simulate", "lorenz63", "--steps", rows, "--set", f"rho={rho}", "-o", file
    )
    return file


def propagate(bench: Bench, model: str, steps: int, *options: object) -> Array:
    file = bench.scratch / "run.npy"
    bench.orrery("propagate", model, "--steps", steps, *options, "-o", file)
    run: Array = np.load(file).reshape(steps, -1)
    return run


def autocorrelation(states: Array) -> Array:
    offsets = states - states.mean(axis=0)
    rows = len(offsets)
    means = np.array(
        [np.vdot(offsets[: rows - k], offsets[k:]) / (rows - k) for k in range(LAGS)]
    )
    return np.asarray(means / means[0])


def autocorrelation_error(run: Array, truth: Array) -> float:
    return float(np.sqrt(np.mean((autocorrelation(run) - autocorrelation(truth)) ** 2)))


def distribution_error(run: Array, truth: Array, centroids: Array) -> float:
    def shares(states: Array) -> Array:
        nearest = np.linalg.norm(states[:, None] - centroids, axis=2).argmin(axis=1)
        return np.asarray(np.bincount(nearest, minlength=len(centroids)) / len(states))

    return float(np.abs(shares(run) - shares(truth)).sum() / 2)


def variance_share(run: Array, truth: Array) -> float:
    return float(run.var(axis=0).sum() / truth.var(axis=0).sum())


def speed(bench: Bench, file: Path) -> None:
    bench.heading(f"Fitting Lorenz-63: {ROWS:,} snapshots, K = {CLUSTERS}, L = 22")
    options = f"--rows :{ROWS} --clusters {CLUSTERS} --order 22".split()
    fits = [
        bench.orrery("fit", "cnm", "lorenz", file, *options, "--seed", seed)
        for seed in SEEDS
    ]
    peers = [bench.peer("kmeans", file, ROWS, CLUSTERS, seed) for seed in SEEDS]
    ours = median(fit.seconds for fit in fits)
    theirs = median(peer.number("seconds") for peer in peers)
    bench.report("orrery: seconds, the whole command", ours)
    bench.report("scikit-learn: seconds, k-means alone", theirs)
    bench.report("times faster", theirs / ours, at_least=10)
    distortions = [median(x.number("distortion") for x in xs) for xs in (fits, peers)]
    bench.report("J over scikit-learn's", distortions[0] / distortions[1], at_most=1.01)


def statistics(bench: Bench, truth: Array) -> None:
    bench.heading(f"Those models against the next {ROWS:,} snapshots, at their worst")
    errors = []
    for seed in SEEDS:
        model = f"lorenz@{seed + 1}"
        run = propagate(bench, model, ROWS, "--seed", seed)
        centroids = bench.export(model)["centroids"]
        errors.append(
            (
                autocorrelation_error(run, truth),
                distribution_error(run, truth, centroids),
                abs(variance_share(run, truth) - 1),
            )
        )
    worst = np.max(errors, axis=0)
    bench.report("autocorrelation error", worst[0], at_most=0.045)
    bench.report("cluster distribution error", worst[1], at_most=0.12)
    bench.report("relative error of the variance", worst[2], at_most=0.05)


def collapse(bench: Bench, truth: Array) -> None:
    bench.heading("Share of the truth's variance: the Markov model's mean, and a path")
    steps = 2 * LAGS
    chances = propagate(bench, "lorenz@1", steps, "--output", "probabilities")
    means = chances @ bench.export("lorenz@1")["centroids"]
    path = propagate(bench, "lorenz@1", steps)
    for start, stop in ((0, 120), (120, 300), (300, 600), (600, 1200)):
        for name, run in (("mean", means), ("path", path)):
            share = variance_share(run[start:stop], truth)
            bench.report(f"steps {start + 1} to {stop}: {name}", share)


def parametric(bench: Bench) -> None:
    bench.heading("Trained at rho = 28, 32, 40, 44 and run at 36, at the worst seed")
    files = [simulate(bench, rho, ROWS) for rho in (28, 32, 40, 44)]
    truth = np.load(simulate(bench, 36, ROWS))
    options = f"--parameters 28,32,40,44 --clusters {CLUSTERS} --order 10".split()
    errors = []
    for seed in SEEDS:
        bench.orrery("fit", "cnm", "rho", *files, *options, "--seed", seed)
        run = propagate(bench, "rho", ROWS, "--parameter", 36, "--seed", seed)
        errors.append(
            (
                abs(run[:, 2].mean() / truth[:, 2].mean() - 1),
                np.abs(run.std(axis=0) / truth.std(axis=0) - 1).max(),
                autocorrelation_error(run, truth),
            )
        )
    worst = np.max(errors, axis=0)
    bench.report("relative error of the mean of z", worst[0], at_most=0.01)
    bench.report("largest relative error of a deviation", worst[1], at_most=0.05)
    bench.report("autocorrelation error", worst[2], at_most=0.07)


def run(bench: Bench) -> None:
    file = simulate(bench, 28, 2 * ROWS)
    truth = np.load(file)[ROWS:]
    speed(bench, file)
    statistics(bench, truth)
    collapse(bench, truth)
    parametric(bench)
