"""The program's commands that need no server."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Unpack

import numpy as np

from orrery import _program, _wire
from orrery._labels import Labels
from orrery._program import FilePath, Reading
from orrery._record import Record
from orrery._results import Run


def inspect(
    paths: FilePath | Sequence[FilePath],
    *,
    dt: float | None = None,
    **reading: Unpack[Reading],
) -> Record:
    """Shows how files or a CFD case are understood: `snapshots`, `dt`, `min` and so on.

    Every call that takes a file's path as its data takes these keywords too.

    rows: a slice, or its text, such as ":80%". It also narrows stored data sets.
    columns: only these, by name or index. The same holds.
    var: the variable in a file with several, or a list of those to join.
    time_axis: the file's axis that is time, from 0.
    time, runs: a table's column of times, and that of its runs, or "none".
    missing: "interpolate" fills occasional gaps.
    missing_value: a number that stands for a missing value.
    resample: the even step to interpolate uneven times to.
    series: each file is one snapshot.
    separate: files stay apart even where their times follow on.
    selection: a dict of `rows`, `columns` and `dt`.
    """
    options = _program.only_reading(reading, dt)
    listed: Any = paths if isinstance(paths, list | tuple) else [paths]
    return _program.run(["inspect", *map(_program.path_word, listed)], options)


def simulate(system: str, steps: int, *, seed: int = 0, **settings: float | str) -> Run:
    """Records `steps` snapshots of a built-in system, such as "lorenz63".

    settings: those to change, such as rho=32. The result has `states` and `dt`.
    """
    changes = [f"--set={name}={value}" for name, value in settings.items()]
    with TemporaryDirectory() as folder:
        path = Path(folder, "states.npz")
        options = {"steps": steps, "seed": seed, "output": path}
        _program.run(["simulate", system, *changes], options)
        with np.load(path) as file:
            states, dt = file["data"], float(file["dt"])
            names = [str(name) for name in file.get("columns", [])]
    layout = _wire.new("Layout", shape=states.shape[1:], names=names, dt=dt)
    run = Run(
        states=states, times=dt * np.arange(steps), dt=dt, columns=names, clock=None
    )
    return run._with(Labels(_wire.to_record(layout)))


def restore(backup: FilePath, store: FilePath, *, skip_damaged: bool = False) -> Record:
    """Makes a new store, which `local(store)` opens, from the file of `Client.backup`.

    skip_damaged: leave damaged items out, where they would fail the restore.
    """
    options = {"store": Path(store).expanduser(), "skip_damaged": skip_damaged}
    return _program.run(["restore", _program.path_word(backup)], options)
