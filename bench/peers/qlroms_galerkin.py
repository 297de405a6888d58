"""qlroms's Galerkin model of the travelling wave. Arguments: FILE EVERY RANK STEPS.

It trains on every EVERY-th row. Its steps stay in reduced coordinates, without
autograd, on whichever number of threads is faster.
"""

import contextlib
import json
import sys
import tempfile
from pathlib import Path

import torch
from qlroms.intrusive_qlroms import ks2d

from bench.cases import TRAVELLING, relative_error, snapshots
from bench.peers.stopwatch import timed


def main() -> None:
    data = snapshots(Path(sys.argv[1]))
    every, rank, steps = map(int, sys.argv[2:])
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory() as cache, contextlib.redirect_stdout(sys.stderr):
        model = ks2d.build_local_model(
            data[: TRAVELLING.train : every].T.copy(),
            ks2d.FOM("travelling"),
            r=rank,
            K=TRAVELLING.clusters,
            save_dir=cache,
        )
    start = model.project_state(torch.tensor(data[TRAVELLING.train]))

    def forecast() -> list[torch.Tensor]:
        path = [start]
        with torch.inference_mode():
            for _ in range(steps):
                path.append(model.step(path[-1]))
        return path[1:]

    states = model.recover_state(torch.cat(forecast(), dim=1)).T.numpy()
    error = relative_error(states, data[TRAVELLING.train + 1 :][:steps])
    seconds = []
    for threads in (torch.get_num_threads(), 1):
        torch.set_num_threads(threads)
        seconds.append(timed(forecast)[0])
    print(json.dumps({"seconds": min(seconds), "error": error}))


if __name__ == "__main__":
    main()
