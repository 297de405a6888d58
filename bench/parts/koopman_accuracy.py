"""Koopman spectra against exact ones: learned features, error bars and noise."""

from statistics import median
from typing import Any

import numpy as np

from bench.harness import Bench

LEADING = complex(-0.2081178, 0.3256831)


def nearest_line(reply: dict[str, Any], value: complex) -> dict[str, float]:
    lines: list[dict[str, float]] = reply["koopman"]["spectrum"]
    return min(lines, key=lambda line: abs(complex(line["real"], line["imag"]) - value))


def features(bench: Bench) -> None:
    runs = [bench.orrery("demo", "logistic", "--seed", seed).reply for seed in range(5)]
    for name, distance in (
        ("chebyshev", 0.0789),
        ("vamp", 0.15),
        ("contrastive", 0.24),
    ):
        bench.heading(f"Logistic map, 8 {name} features, median of 5 seeds")
        learned = name != "chebyshev"
        for key, most in {
            "spectral_distance": distance,
            "empirical_distance": None,
            "leading_error": None,
            "optimality_gap_3": 0.10 if learned else None,
            "optimality_gap_8": 1.5 if learned else None,
        }.items():
            value = median(run[name][key] for run in runs)
            bench.report(key.replace("_", " "), value, at_most=most)
        fewest = min(run[name]["dimensions"] for run in runs)
        bench.report("fewest dimensions kept", fewest, at_least=8)


def standard_errors(bench: Bench) -> None:
    bench.heading("Logistic map, the leading pair's standard error over 20 seeds")
    file = bench.scratch / "map.npy"
    options = ["--features", "chebyshev:8", "--domain", "0:1"]
    lines = []
    for seed in range(20):
        bench.orrery(
            "simulate", "logistic", "--steps", 10_000, "--seed", seed, "-o", file
        )
        reply = bench.orrery("fit", "koopman", "map", file, *options).reply
        lines.append(nearest_line(reply, LEADING))
    values = np.array([complex(line["real"], line["imag"]) for line in lines])
    errors = np.array([line["standard_error"] for line in lines])
    covered = float(np.sum(np.abs(values - LEADING) <= 2 * errors))
    bench.report("times that the exact pair is within two", covered, at_least=14)
    ratio = float(np.median(errors) / values.std(ddof=1))
    bench.report("median over the real spread", ratio, at_least=0.5, at_most=2)


def noise(bench: Bench) -> None:
    bench.heading("A wave with growth rate -0.1 under noise, over 20 seeds")
    time = 0.1 * np.arange(120)[:, None]
    angle = np.linspace(0, 2 * np.pi, 16, endpoint=False)
    clean = np.exp(-0.1 * time) * np.cos(angle - 3 * time)
    clean += 0.5 * np.exp(-0.02 * time) * np.cos(2 * angle - 7 * time)
    file = bench.scratch / "waves.npy"
    for name, options, most in (
        ("no options", "", 0.02),
        ("exact DMD", "--estimator principal-component --rank 4", None),
    ):
        errors = []
        for seed in range(20):
            np.save(file, np.random.default_rng(seed).normal(clean, 0.1))
            fit = bench.orrery(
                "fit", "koopman", "w", file, "--dt", 0.1, *options.split()
            )
            line = nearest_line(fit.reply, np.exp(0.1 * (-0.1 + 3j)))
            errors.append(abs(line["growth_rate"] + 0.1))
        bench.report(f"{name}: median error of the rate", median(errors))
        bench.report(f"{name}: largest error", max(errors), at_most=most)


def run(bench: Bench) -> None:
    features(bench)
    standard_errors(bench)
    noise(bench)
