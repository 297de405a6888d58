"""`fit auto` on measured series: its error, its intervals, and noisy oscillations."""

from functools import partial
from pathlib import Path

import numpy as np

from bench.cases import Array
from bench.harness import Bench
from bench.series import Series, make, measured_series


def forecast_all(
    bench: Bench, file: Path, starts: range, steps: int
) -> tuple[Array, Array, Array]:
    """The states and the ends of their 90% intervals, each (starts, steps, ...)."""
    output, interval = bench.scratch / "next.npy", bench.scratch / "interval.npz"
    runs = []
    for row in starts:
        options = ["--row", row, "--steps", steps, "--interval", interval]
        bench.orrery("forecast", "m", file, *options, "-o", output)
        with np.load(interval) as bounds:
            runs.append((np.load(output), bounds["lower"], bounds["upper"]))
    states, lower, upper = map(np.stack, zip(*runs, strict=True))
    return states, lower, upper


def fit_and_cover(bench: Bench, series: Series, family: str) -> tuple[Array, float]:
    fit = bench.orrery("fit", family, "m", series.file, "--rows", f":{series.train}")
    bench.heading(f"{series.name}: fit {family} gives a model of {fit.reply['family']}")
    bench.report("seconds", fit.seconds)
    states, lower, upper = forecast_all(bench, series.file, series.starts, series.steps)
    truth = series.truth()
    covered = float(np.mean((lower <= truth) & (truth <= upper)))
    bench.report("share within the 90% interval", covered, at_least=0.75)
    return states, covered


def tables(bench: Bench) -> None:
    ratios, coverages = [], []
    for series in measured_series(bench):
        states, covered = fit_and_cover(bench, series, "auto")
        error = series.error(states)
        most = 0.39 if series.name == "ETTh1" else None
        bench.report("standardized mean squared error", error, at_most=most)
        ratios.append(error / series.best_baseline())
        bench.report("over the best baseline's", ratios[-1], at_most=1.25)
        coverages.append(covered)
    bench.heading("All of those")
    mean = float(np.exp(np.mean(np.log(ratios))))
    bench.report("error over the best baseline's, geometric mean", mean, at_most=1.05)
    bench.report("median share within", float(np.median(coverages)), 0.85, 0.95)


def sea(bench: Bench) -> None:
    import xarray as xr

    if not (file := bench.public_file("sst.mnmean.nc")):
        return
    bench.heading("Sea-surface temperature: 96 months, then 6 ahead, by area")
    bench.report(
        "seconds", bench.orrery("fit", "auto", "m", file, "--rows", ":96").seconds
    )
    field = xr.load_dataset(file).sst
    starts = range(95, len(field) - 6)
    states, lower, upper = forecast_all(bench, file, starts, 6)
    truth = np.stack([field.values[row + 1 :][:6] for row in starts])
    areas = np.cos(np.radians(field.lat.values))[:, None] * np.isfinite(truth)
    squares = np.nansum(areas * (states - truth) ** 2) / areas.sum()
    bench.report("RMS error in K", float(np.sqrt(squares)), at_most=0.49)
    covered = np.sum(areas * ((lower <= truth) & (truth <= upper))) / areas.sum()
    bench.report("share within the 90% interval", float(covered), 0.85, 0.95)


def flows(bench: Bench) -> None:
    import pandas as pd

    file = bench.scratch / "lorenz.npy"
    bench.orrery("simulate", "lorenz63", "--steps", 20_000, "-o", file)
    recordings = {"Lorenz": (np.load(file), 500)}
    if wake := bench.public_file("vonKarman_a.dat"):
        recordings["wake"] = (np.loadtxt(wake)[2000:, 1:], 100)
    if chaos := bench.public_file("chaos.npz"):
        with np.load(chaos) as flows:
            for name in [name for name in flows if flows[name].ndim == 2][::4]:
                recordings[name] = (flows[name][:14_000], 400)
    coverages = []
    for name, (clean, steps) in recordings.items():
        for share in (0, 0.05):
            values = np.random.default_rng(0).normal(clean, share * clean.std(axis=0))
            table = pd.DataFrame(values).add_prefix("a")
            series = make(bench, f"{name} with {share:.0%} noise", table, steps)
            coverages.append(fit_and_cover(bench, series, "auto")[1])
    bench.heading("All of those")
    bench.report("median share within", float(np.median(coverages)), 0.85, 0.95)


def noise(bench: Bench) -> None:
    if not (wake := bench.public_file("vonKarman_a.dat")):
        return
    cycle, train = np.loadtxt(wake)[2000:, 1:], 700
    file, output = bench.scratch / "noisy.npy", bench.scratch / "next.npy"
    truth = bench.scratch / "truth.npy"
    for name, clean in (("whole", cycle), ("one column", cycle[:, :1])):
        for share in (0.05, 0.2):
            bench.heading(f"The wake's limit cycle, {name}, {share:.0%} noise, 5 seeds")
            np.save(truth, clean[train:])
            spread = np.sqrt(clean.var(axis=0).sum())
            errors, seconds = [], []
            for seed in range(5):
                deviations = share * clean.std(axis=0)
                np.save(
                    file, np.random.default_rng(seed).normal(clean[:train], deviations)
                )
                fit = bench.orrery("fit", "koopman", "m", file)
                steps = len(clean) - train
                bench.orrery("forecast", "m", file, "--steps", steps, "-o", output)
                ours = np.sqrt(
                    np.mean(np.sum((np.load(output) - clean[train:]) ** 2, 1))
                )
                peer = bench.peer("pydmd_optimized", file, truth)
                errors.append(np.array([ours, peer.number("error")]) / spread)
                seconds.append([fit.seconds, peer.number("seconds")])
            ours, theirs = np.mean(errors, axis=0)
            bench.report("BOP-DMD at its best rank: error", theirs)
            bench.report("orrery: error", ours, at_most=theirs)
            ours, theirs = np.mean(seconds, axis=0)
            bench.report("times faster than trying those ranks", theirs / ours)


def run(bench: Bench) -> None:
    bench.install("pandas", "xarray", "netCDF4", "statsmodels", "pydmd")
    cases = (tables, sea, flows, noise)
    bench.run_cases({case.__name__: partial(case, bench) for case in cases})
