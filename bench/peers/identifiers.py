"""DMD with control and polynomial NARX models, at the settings best on the last fifth.

Arguments: dmdc|sysidentpy FOLDER TEST... The folder has NAME.y.npy and NAME.u.npy for
"training" and each test, and gets TEST.peer.npy.
"""

import json
import sys
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from pydmd import DMDc
from sysidentpy.basis_function import Polynomial
from sysidentpy.model_structure_selection import FROLS
from sysidentpy.parameter_estimation import LeastSquares

from bench.cases import Array
from bench.peers.stopwatch import timed
from bench.plants import WARM_UP

# From the first WARM_UP outputs and all inputs, to the other outputs.
Simulator = Callable[[Array, Array], Array]
# SysIdentPy would take many minutes over all rows of a long recording.
MOST_VALIDATED = 2000
MOST_REGRESSED = 10000


def windows(values: Array, delays: int) -> Array:
    """The newest row first."""
    rows = len(values) - delays + 1
    return np.hstack([values[delays - 1 - d :][:rows] for d in range(delays)])


def dmdc(delays: int, y: Array, u: Array) -> Simulator:
    """On windows of outputs and inputs, about their means."""
    mean_y, mean_u = y.mean(axis=0), u.mean(axis=0)

    def controls(inputs: Array) -> Array:
        both = windows(inputs - mean_u, delays + 1)
        return np.column_stack([both, np.ones(len(both))])

    states = windows(y - mean_y, delays)
    rank = np.linalg.matrix_rank(np.hstack([states[:-1], controls(u)]))
    model = DMDc(svd_rank=-1, svd_rank_omega=int(rank)).fit(states.T, controls(u).T)
    a = model.basis @ model.operator.as_numpy_array @ model.basis.T

    def simulate(first: Array, inputs: Array) -> Array:
        state, outputs = windows(first - mean_y, delays)[-1], []
        for push in controls(inputs)[WARM_UP - delays :] @ model.B.T:
            state = a @ state + push
            outputs.append(state[: y.shape[1]])
        return np.asarray(np.real(outputs) + mean_y)

    return simulate


def narx(lags: int, degree: int, y: Array, u: Array) -> Simulator:
    """Terms by forward regression, as many as Akaike's criterion keeps."""
    model = FROLS(
        ylag=lags,
        xlag=lags,
        n_info_values=30,
        estimator=LeastSquares(),
        basis_function=Polynomial(degree),
    )

    def early(inputs: Array) -> Array:
        """Its first lag is then the row's own input, which Orrery sees too."""
        return np.vstack([inputs[1:], inputs[-1:]])

    model.fit(X=early(u)[-MOST_REGRESSED:], y=y[-MOST_REGRESSED:])

    def simulate(first: Array, inputs: Array) -> Array:
        begin = WARM_UP - model.max_lag
        run = model.predict(X=early(inputs)[begin:], y=first[begin:])
        return np.asarray(run[model.max_lag :])

    return simulate


def identify(peer: str, y: Array, u: Array) -> Simulator:
    fits: list[Callable[[Array, Array], Simulator]] = [
        partial(dmdc, delays)
        for delays in (1, 2, 4, 8, 16, 32, 48)
        if delays * y.shape[1] <= 400
    ]
    if peer == "sysidentpy":
        fits = [partial(narx, *size) for size in ((2, 3), (4, 3), (8, 2), (40, 1))]
    known = len(y) * 4 // 5
    truth, inputs = y[known:][:MOST_VALIDATED], u[known:][:MOST_VALIDATED]

    def error(fit: Callable[[Array, Array], Simulator]) -> float:
        run = fit(y[:known], u[:known])(truth[:WARM_UP], inputs)
        return float(np.nan_to_num(np.mean((run - truth[WARM_UP:]) ** 2), nan=np.inf))

    return min(fits, key=error)(y, u)


def main() -> None:
    peer, folder, *tests = sys.argv[1:]

    def load(name: str) -> tuple[Array, Array]:
        y, u = (np.load(Path(folder, f"{name}.{kind}.npy")) for kind in "yu")
        return y, u

    seconds, simulate = timed(lambda: identify(peer, *load("training")))
    for test in tests:
        y, u = load(test)
        np.save(Path(folder, f"{test}.peer.npy"), simulate(y[:WARM_UP], u))
    print(json.dumps({"seconds": seconds}))


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore"):
        main()
