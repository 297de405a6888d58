"""PyDMD's BOP-DMD, at the rank and delays that forecast best. Arguments: FILE TRUTH."""

import json
import os
import sys
import warnings
from contextlib import suppress

import numpy as np
from pydmd import BOPDMD

from bench.cases import Array
from bench.peers.stopwatch import timed


def least_error(rows: Array, truth: Array) -> float:
    errors = []
    for delays in (1, 4) if rows.shape[1] > 1 else (16, 64):
        count = len(rows) - delays + 1
        windows = np.hstack([rows[k : k + count] for k in range(delays)])
        later = len(rows) + np.arange(len(truth), dtype=float)
        for rank in range(2, min(12, windows.shape[1] + 1)):
            with suppress(np.linalg.LinAlgError, ValueError):
                dmd = BOPDMD(svd_rank=rank).fit(windows.T, np.arange(float(count)))
                forecast = dmd.forecast(later).real[: rows.shape[1]].T
                errors.append(np.sqrt(np.mean(np.sum((forecast - truth) ** 2, axis=1))))
    return float(np.nanmin(errors))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    # LAPACK prints on standard output when a rank fails.
    reply = os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    seconds, error = timed(
        lambda: least_error(np.load(sys.argv[1]), np.load(sys.argv[2]))
    )
    print(json.dumps({"seconds": seconds, "error": error}), file=reply, flush=True)
