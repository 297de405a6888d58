"""Measured series with their protocols, and the plain forecasts of them."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bench.cases import Array
from bench.harness import Bench

ORDERS = (1, 2, 3, 4, 6, 9, 12, 24, 48, 96, 168, 336)


@dataclass(frozen=True)
class Series:
    name: str
    file: Path
    values: Array  # (rows, columns)
    train: int
    starts: range
    steps: int

    def truth(self) -> Array:
        """(starts, steps, columns)"""
        return np.stack([self.values[row + 1 :][: self.steps] for row in self.starts])

    def error(self, forecasts: Array) -> float:
        """The mean squared error, of columns standardized by their training rows."""
        deviations = self.values[: self.train].std(axis=0)
        return float(np.mean(((forecasts - self.truth()) / deviations) ** 2))

    def autoregression(self, columns: list[int], order: int) -> Array:
        """Forecasts of those columns by least squares on their last rows."""
        values = self.values[:, columns]

        def windows(ends: Array) -> Array:
            return np.hstack([values[ends.astype(int) - k] for k in range(order)])

        ends = np.arange(order - 1.0, self.train - 1)
        terms = np.column_stack([windows(ends), np.ones(len(ends))])
        weights = np.linalg.lstsq(terms, values[order : self.train], rcond=None)[0]
        window, steps = windows(np.array(self.starts, float)), []
        for _ in range(self.steps):
            steps.append(window @ weights[:-1] + weights[-1])
            window = np.hstack([steps[-1], window[:, : -len(columns)]])
        return np.stack(steps, axis=1)

    def best_baseline(self) -> float:
        """The least error, with hindsight, of the mean, persistence and those."""
        columns = list(range(self.values.shape[1]))
        plain = [self.values[: self.train].mean(axis=0), self.values[self.starts, None]]
        for order in (order for order in ORDERS if 3 * order < self.train):
            plain.append(np.dstack([self.autoregression([j], order) for j in columns]))
            if 1 < len(columns) < min(self.train / 3, 700) / order:
                plain.append(self.autoregression(columns, order))
        return min(self.error(forecasts) for forecasts in plain)


def make(
    bench: Bench, name: str, table: Any, steps: int, train: int = 0, first: int = 0
) -> Series:
    """From a pandas frame. By default, it trains on 70% and starts from the rest."""
    file = bench.scratch / f"{name}.csv"
    table.rename_axis("time").to_csv(file)
    train = train or 7 * len(table) // 10
    rows = range(first or train - 1, len(table) - steps - 1)
    starts = rows[:: 1 + len(rows) // 120]
    return Series(name, file, table.to_numpy(float), train, starts, steps)


def measured_series(bench: Bench) -> Iterator[Series]:
    import pandas as pd
    from statsmodels import datasets

    def load(name: str) -> Any:
        return getattr(datasets, name).load_pandas().data

    yield make(bench, "sunspots", load("sunspots").set_index("YEAR"), 11, 221)
    weekly = load("co2").interpolate()
    monthly = load("co2").resample("MS").mean().interpolate()
    yield make(bench, "co2", monthly, 24, 420)
    temperatures = load("elnino").drop(columns="YEAR").to_numpy().ravel()
    months = pd.date_range("1950", periods=len(temperatures), freq="MS")
    yield make(bench, "elnino", pd.DataFrame({"sst": temperatures}, months), 12, 588)
    yield make(bench, "co2-weekly", weekly, 26)
    yield make(bench, "nile", load("nile").set_index("year"), 5)
    economy = load("macrodata")
    economy.index = pd.date_range("1959", periods=len(economy), freq="QS")
    yield make(bench, "rates", economy[["unemp", "infl", "tbilrate"]], 8)
    yield make(bench, "output", np.log(economy[["realgdp", "realcons", "realinv"]]), 8)
    if file := bench.public_file("ETTh1.csv"):
        loads = pd.read_csv(file, index_col=0)
        yield make(bench, "ETTh1", loads[:14_401], 96, 8640, 11_519)
        yield make(bench, "ETTh1-daily", loads[::24], 14)
    if file := bench.public_file("ecg.npz"):
        yield make(
            bench,
            "ecg",
            pd.DataFrame(np.load(file)["data"][:12_000]).add_prefix("v"),
            100,
        )
    if file := bench.public_file("kolmogorov.npz"):
        yield make(
            bench,
            "kolmogorov",
            pd.DataFrame(np.load(file)["data"][::5]).add_prefix("v"),
            50,
        )
    if file := bench.public_file("COLVAR"):
        yield make(
            bench,
            "particle",
            pd.DataFrame(np.loadtxt(file)[:, 1:3], columns=["x", "y"]),
            30,
        )
