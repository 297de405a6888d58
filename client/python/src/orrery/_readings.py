"""The readings of sensors, as the fields of a request."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from orrery import _recording, _wire
from orrery._upload import Uploads
from orrery._wire import Message


def flat_indices(
    points: Sequence[int | str] | None,
    layout: Message,
    locate: Callable[[str], Sequence[int]],
) -> list[int]:
    """A table's columns may be given by name, and places by their coordinates."""
    names = [name.casefold() for name in layout.names] if len(layout.shape) == 1 else []
    indices = []
    for point in np.ravel(np.array([] if points is None else points, object)):
        if not isinstance(point, str):
            indices.append(point)
        elif point.casefold() in names:
            indices.append(names.index(point.casefold()))
        elif "@" in point:
            indices.extend(locate(point))
        else:
            raise ValueError(
                f"the model has no column '{point}': give a flat index"
                + (f", or one of {', '.join(layout.names[:8])}" if names else "")
            )
    return indices


def add_to(request: Message, uploads: Uploads, readings: Any, dt: float | None) -> None:
    if fields := uploads.refer(readings, readings=True, **{"for": request.model}):
        _wire.fill(request, fields)
    elif _is_named_row(readings):
        columns, values = zip(*readings.items(), strict=True)
        table = np.array(values, float).T.reshape(-1, len(columns))
        _wire.fill(request, {"columns": columns, "readings": table})
    elif isinstance(readings, np.ndarray | list | tuple) and _is_short(readings, dt):
        # The server tells one row from one sensor.
        _wire.fill(request, {"readings": readings})
    else:
        recordings = _recording.read(readings, None, dt=dt)
        first = recordings[0]
        if first.masked().size < np.prod(first.state_shape):
            request.datasets.extend(uploads.send(recordings))
        else:
            # A data set must have a value.
            nothing = np.full(first.values.shape, np.nan)
            _wire.fill(request, {"columns": first.names, "readings": nothing})


def _is_named_row(readings: Any) -> bool:
    """A dict by column, or one row of a frame."""
    series = hasattr(readings, "iloc") and not hasattr(readings, "columns")
    named = series and all(isinstance(name, str) for name in readings.index)
    return named or (isinstance(readings, Mapping) and not hasattr(readings, "coords"))


def _is_short(readings: Any, dt: float | None) -> bool:
    return dt is None and 8 * np.size(readings) <= _wire.PART_BYTES
