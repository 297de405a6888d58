"""Two forecasters of chaos, each with the settings that do best on the last fifth.

Arguments: polynomial|reservoir FILE OUTPUT. OUTPUT gets (starts, steps, columns).
"""

import json
import sys
from collections.abc import Callable, Iterator
from itertools import product

import numpy as np
from numpy.typing import NDArray
from reservoirpy.nodes import Reservoir, Ridge
from scipy.linalg import qr
from sklearn.preprocessing import PolynomialFeatures

from bench.cases import Array
from bench.flows import STARTS, STEPS, TRAIN, valid_steps
from bench.peers.stopwatch import timed

WARM_UP = 200
# From histories (starts, WARM_UP, columns) and a count of steps, to forecasts.
Forecaster = Callable[[Array, int], Array]


def polynomials(rows: Array) -> Iterator[Forecaster]:
    """The step on monomials, solved by QR."""
    for degree in (2, 3, 5, 8):
        powers = PolynomialFeatures(degree).fit(rows[:1]).powers_
        if (count := len(powers)) > 500:
            return

        def terms(
            x: Array, powers: NDArray[np.intp] = powers, degree: int = degree
        ) -> Array:
            table = x[:, :, None] ** np.arange(degree + 1)
            return np.asarray(table[:, np.arange(x.shape[1]), powers].prod(axis=2))

        factor = qr(np.hstack([terms(rows[:-1]), np.diff(rows, axis=0)]), mode="r")[0]
        for penalty in (1e-24, 1e-14, 1e-4):
            ridge = np.sqrt(penalty * len(rows)) * np.eye(count, factor.shape[1])
            upper = qr(np.vstack([factor[:count], ridge]), mode="r")[0][:count]
            weights = np.linalg.solve(upper[:, :count], upper[:, count:])

            def run(
                histories: Array,
                steps: int,
                weights: Array = weights,
                terms: Callable[[Array], Array] = terms,
            ) -> Array:
                states = [histories[:, -1]]
                for _ in range(steps):
                    states.append(states[-1] + terms(states[-1]) @ weights)
                return np.stack(states[1:], axis=1)

            yield run


def reservoirs(rows: Array) -> Iterator[Forecaster]:
    """Echo state networks of 500 units."""
    for radius, scaling in product((0.4, 0.9), (0.3, 1.0)):
        pool = Reservoir(
            500,
            sr=radius,
            input_scaling=scaling,
            input_connectivity=1.0,
            bias=np.random.default_rng(0).uniform(-1, 1, 500),
            seed=0,
        )
        echoes = pool.run(rows[:-1])
        for ridge in (1e-9, 1e-4):
            readout = Ridge(ridge=ridge).fit(echoes[WARM_UP:], rows[WARM_UP + 1 :])

            def run(
                histories: Array,
                steps: int,
                pool: Reservoir = pool,
                readout: Ridge = readout,
            ) -> Array:
                forecasts = np.empty((len(histories), steps, rows.shape[1]))
                for history, forecast in zip(histories, forecasts, strict=True):
                    echo = pool.run(history)[-1]
                    for step in range(steps):
                        forecast[step] = readout.step(echo)
                        echo = pool.step(forecast[step])
                return forecasts

            yield run


def histories_of(rows: Array, starts: range) -> Array:
    return np.stack([rows[start + 1 - WARM_UP : start + 1] for start in starts])


def choose(family: Callable[[Array], Iterator[Forecaster]], rows: Array) -> Forecaster:
    known = len(rows) * 4 // 5
    starts, steps = range(known, known + 1000, 200), 1000

    def score(forecaster: Forecaster) -> tuple[float, float]:
        runs = forecaster(histories_of(rows, starts), steps)
        truths = np.stack([rows[start + 1 :][:steps] for start in starts])
        valid = [
            valid_steps(*pair, np.ones(1)) for pair in zip(runs, truths, strict=True)
        ]
        return float(np.mean(valid)), -float(np.nansum((runs - truths) ** 2))

    return max(family(rows[:known]), key=score)


def main() -> None:
    family = {"polynomial": polynomials, "reservoir": reservoirs}[sys.argv[1]]
    rows = np.load(sys.argv[2])
    mean, deviations = rows[:TRAIN].mean(axis=0), rows[:TRAIN].std(axis=0)
    rows = (rows - mean) / deviations
    seconds, forecaster = timed(lambda: choose(family, rows[:TRAIN]))
    np.save(
        sys.argv[3], mean + deviations * forecaster(histories_of(rows, STARTS), STEPS)
    )
    print(json.dumps({"seconds": seconds}))


if __name__ == "__main__":
    with np.errstate(all="ignore"):
        main()
