"""What calls return, and what they warn of."""

import inspect
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]


class OrreryWarning(UserWarning):
    """A result stands, but something about it needs a look."""


def warn(*messages: str) -> None:
    """Warns at the caller's line, however deep in this package the cause lies."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    for message in messages:
        warnings.warn(message, OrreryWarning, stacklevel=level)


class Record(dict[str, Any]):
    """A dict whose keys are attributes too, like scikit-learn's Bunch."""

    def __getattr__(self, key: str) -> Any:
        if key not in self:
            raise AttributeError(f"there is no '{key}', only {', '.join(self)}")
        return self[key]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]


class Projection(Record):
    """States in a model's coordinates. The other arrays depend on the family."""

    residual: Array  # (rows)
    mean_squared_error: float
    mean_relative_error: float


class Run(Record):
    """States in time. NumPy takes a run for its `states`."""

    states: Array
    times: Array  # (steps), counted from the start
    # (steps), if the start has a date: datetime64 or, in a calendar such as noleap,
    # seconds since 1970-01-01 of `clock.calendar`.
    dates: Array
    columns: list[str]  # The names along the first axis of a state, if it has any.
    diverged_at_step: int | None

    def __array__(self, dtype: DTypeLike | None = None, copy: bool = False) -> Array:
        return (np.array if copy else np.asarray)(self.states, dtype)


class Forecast(Run):
    """`states` is (steps, state...), where row j is j + 1 steps after the start."""

    # As `states`, if a `level` was asked for.
    lower: Array
    upper: Array
    resume: str  # For the call that goes on from here.


class Estimate(Run):
    """`states` has a row for each row of readings, and then for each of `steps`."""

    # As `states`, unless `level` was None.
    lower: Array
    upper: Array
    spread: Array
    lost: Array  # (rows): where it had lost track.
    ignored: Array  # (rows, sensors): the readings that were left out.
    sensors: list[Record]  # Each one's `point`, `noise` and whether it is `flagged`.
    # (rows, parameters), for a parametric model.
    parameters: Array
    parameter_spread: Array
    resume: str  # For the call with the next readings.


class Sensors(Record):
    """Where to put sensors. NumPy and `estimate` take it for its `points`."""

    points: Array  # (count): flat indices, the most useful first.
    expected_errors: Array  # (count): of an estimate from the first 1, 2, ...
    static_errors: Array  # The same from one row of readings alone.

    def __array__(self, dtype: DTypeLike | None = None, copy: bool = False) -> Array:
        return np.array(self.points, dtype)


class Linearization(Record):
    """A step takes x + dx to `A dx + B du` further, and the outputs move by `C dx`."""

    A: Array  # (n, n)
    B: Array  # (n, inputs)
    C: Array  # (p, n)
    state: Array  # (n): x, in the model's own coordinates.
    outputs: Array  # (p): flat, without masked points.


class Gradient(Record):
    """The slopes of a weighted sum of a forecast. A model may have only the first."""

    initial: Array  # (rows, state...), over the last rows, which the start read.
    inputs: Array  # (rows, inputs)
    future_inputs: Array  # (steps, inputs)
    parameters: Array


class Ensemble(Run):
    """`states` is (members, steps, state...); other outputs take its place."""

    members: int
    diverged_members: int


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Gives a file to write, which takes the place of `path` if all goes well."""
    with TemporaryDirectory(dir=Path(path).parent) as folder:
        draft = Path(folder, "draft")
        yield draft
        draft.replace(path)
