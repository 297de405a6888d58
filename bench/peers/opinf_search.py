"""opinf's quadratic model, with its search of the penalty.

Arguments: FILE ROWS RANK PIECE STARTS STEPS. It takes opinf's fastest settings: a
randomized POD, the normal equations, and a grid with no optimization after it.
Its search forecasts each training trajectory whole, so chaos is given to it in
pieces of PIECE rows.
"""

import json
import sys
import warnings
from pathlib import Path

import numpy as np
import opinf

from bench.cases import Array, relative_error, snapshots, spread_starts
from bench.peers.stopwatch import timed

# The range that Orrery searches, in powers of ten.
PENALTIES = np.logspace(-12, 0, 13)


def fit(data: Array, rank: int, piece: int) -> tuple[Array, opinf.ROM]:
    mean = data.mean(axis=0)
    centred = (data - mean).T
    basis = opinf.basis.PODBasis(
        num_vectors=rank, max_vectors=rank, svdsolver="randomized"
    )
    basis.fit(centred[:, :: max(1, len(data) // 10_000)])
    reduced = basis.compress(centred)
    energy = np.mean(np.sum(reduced**2, axis=0))
    # The scale of each monomial, which makes a penalty mean what Orrery's does.
    products = rank * (rank + 1) // 2
    scales = np.repeat([0, np.sqrt(energy), energy], [1, rank, products])
    # The penalty draws a step towards no change, rather than towards zero.
    no_change = np.eye(rank, len(scales), k=1)
    solver = opinf.lstsq.TikhonovSolver(method="normal", initial_guess=no_change)
    rom = opinf.ROM(opinf.models.DiscreteModel("cAH", solver=solver))
    rom.fit_regselect_discrete(
        np.sqrt(PENALTIES * len(data)),
        np.split(reduced, len(data) // piece, axis=1),
        regularizer_factory=lambda penalty: penalty * scales,
        gridsearch_only=True,
    )
    return mean, opinf.ROM(rom.model, basis=basis)


def main() -> None:
    warnings.simplefilter("ignore")
    data = snapshots(Path(sys.argv[1]))
    rows, rank, piece, starts, steps = map(int, sys.argv[2:])
    seconds, (mean, rom) = timed(lambda: fit(data[:rows], rank, piece))
    errors = [
        relative_error(
            rom.predict(data[row] - mean, steps + 1).T[1:] + mean,
            data[row + 1 :][:steps],
        )
        for row in spread_starts(rows, starts, steps)
    ]
    # A forecast that diverged has no error to average.
    error = np.mean(errors) if np.isfinite(errors).all() else np.inf
    print(json.dumps({"seconds": seconds, "error": error}))


if __name__ == "__main__":
    main()
