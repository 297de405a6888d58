"""Gets a caller's data to the server."""

import math
import os
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from orrery import _program, _recording, _wire
from orrery._connection import Connection
from orrery._record import warn
from orrery._recording import Recording
from orrery._wire import Message

# An array, a frame or xarray's data; a list of them, for several trajectories; or
# paths of files, or names of data sets on the server.
Data = ArrayLike | Sequence[ArrayLike] | _program.FilePath | Sequence[_program.FilePath]


def read_training_data(data: Any, dt: float | None) -> list[Recording]:
    if _recording.is_list_of_arrays(data) and len(data) > 1:
        shapes = {() if hasattr(part, "data_vars") else np.shape(part) for part in data}
        if len(shapes) == 1 and len(shapes.pop()) == 1:
            raise ValueError(
                f"{len(data)} vectors of one length may be snapshots or trajectories. "
                "Pass np.stack(data) for snapshots, or give each scalar series "
                "the shape (rows, 1)"
            )
    recordings = _recording.read(data, None, dt=dt)
    if hasattr(data, "iloc") and data.ndim == 1 and isinstance(data.name, str):
        recordings[0].labels = {"quantity": data.name}
    return recordings


def _times_of(recording: Recording) -> Message:
    times = recording.times
    if times is None:
        return _wire.new("RowTimes")
    return _wire.new(
        "RowTimes",
        count=len(times),
        epsilon=float(np.finfo(times.dtype).eps) if times.dtype.kind == "f" else None,
        count_rows=recording.times_count_rows,
        any_order=recording.any_order,
        calendar=recording.calendar,
        epoch=recording.epoch,
    )


def _layout_of(recording: Recording) -> Message:
    if 0 in recording.values.shape:
        raise ValueError(
            f"the data has no values: its shape is {recording.values.shape}"
        )
    masked = recording.masked()
    if masked.size == math.prod(recording.state_shape):
        raise ValueError("all values of the data are missing")
    return _wire.new(
        "Layout",
        shape=recording.state_shape,
        names=recording.names,
        masked=masked,
        complex=recording.values.dtype.kind == "c",
        dt=recording.dt,
        time_unit=recording.time_unit,
    )


class Uploads(AbstractContextManager["Uploads"]):
    """The temporary data sets of one request. If it fails, they are dropped."""

    def __init__(
        self, connection: Connection, reading: dict[str, Any] | None = None
    ) -> None:
        self._connection = connection
        self._reading = reading or {}  # As take_reading returns it.
        self._names: list[str] = []

    def __exit__(self, failure: object, *details: object) -> None:
        for name in self._names if failure else ():
            with suppress(Exception):  # The request may have used it up.
                self._connection.call("DeleteDataset", name=name)

    def refer(self, data: Data, **purpose: Any) -> dict[str, Any]:
        """A request's fields for files or stored data sets, and none for values.

        purpose: options of `orrery data send`, which reads and uploads the files.
        """
        fields = self._refer(data, self._reading, purpose)
        narrowed = [name for name in self._reading if name != "dt"]
        if narrowed and not fields:
            raise TypeError(
                f"{narrowed[0]}= is for files: narrow the data itself instead"
            )
        return fields

    def stored_names(self, data: Data, *, alongside: bool = True) -> list[str]:
        """The same for further data, whose rows may go with those of the main data."""
        rows = {"rows": self._reading.get("rows")} if alongside else {"separate": True}
        return list(self._refer(data, {}, rows).get("datasets", []))

    def words(self, data: Data) -> list[str]:
        """How the program names the data, if some of it is files."""
        parts: Any = data if isinstance(data, list | tuple) else [data]
        if not all(isinstance(part, str | os.PathLike) for part in parts):
            return []
        files = [self._is_file(part) for part in parts]
        return [
            _program.path_word(part) if file else f"dataset:{part}"
            for part, file in zip(parts, files, strict=True)
            if any(files)
        ]

    def _refer(
        self, data: Data, reading: dict[str, Any], purpose: dict[str, Any]
    ) -> dict[str, Any]:
        if words := self.words(data):
            sent = self._connection.command(["data", "send", *words], reading | purpose)
            names = sent.datasets + sent.get("input_datasets", [])
            self._names += [name for name in names if name.startswith("~")]
            return sent
        parts = data if isinstance(data, list | tuple) else [data]
        if not parts or not all(isinstance(part, str) for part in parts):
            return {}
        columns = [str(column) for column in reading.get("columns", [])]
        return {"datasets": parts, "selection": reading | {"columns": columns}}

    def _is_file(self, name: _program.FilePath) -> bool:
        if not isinstance(name, str) or "/" in name:
            return True
        # A data set may be named after its file.
        return Path(name).exists() and not self._is_stored(name)

    def _is_stored(self, name: str) -> bool:
        try:
            self._connection.call("GetDataset", name=name)
        except (LookupError, ValueError):
            return False
        return True

    def training(self, data: Data, **purpose: Any) -> dict[str, Any]:
        """A fit's fields for any data."""
        return self.refer(data, **purpose) or {
            "datasets": self.send(read_training_data(data, self._reading.get("dt")))
        }

    def companion(self, data: Data) -> str:
        """One data set with a row for each snapshot of a fit, such as its labels."""
        if names := self.stored_names(data):
            return names[0]
        recordings = _recording.read(data, None, times=None)
        self._names.append(self.send_as("", recordings).name)
        return self._names[-1]

    def send(self, recordings: list[Recording]) -> list[str]:
        """Those with the same layout share a data set. The server matches the rest."""
        names = []
        for layout, group in self._groups(recordings):
            names.append(self._send("", layout, group).name)
            self._names.append(names[-1])
        return names

    def send_as(self, name: str, recordings: list[Recording]) -> Message:
        first, *others = self._groups(recordings)
        if others:
            raise ValueError(
                f"trajectory {len(first[1])} has another shape, mask, unit of time or "
                "columns than the first, but they are to be one data set"
            )
        return self._send(name, *first)

    @staticmethod
    def _groups(
        recordings: list[Recording],
    ) -> list[tuple[Message, list[tuple[str, Recording]]]]:
        """Runs of equal layouts, each recording with its name for messages."""
        named = [
            (f"data[{i}]" if len(recordings) > 1 else "", recording)
            for i, recording in enumerate(recordings)
        ]
        runs = groupby(named, lambda pair: _layout_of(pair[1]))
        return [(layout, list(group)) for layout, group in runs]

    def _send(
        self, name: str, layout: Message, group: list[tuple[str, Recording]]
    ) -> Message:
        trajectories = [
            _wire.new(
                "Trajectory", snapshots=len(r.rows), source=name, first_row=r.rows.start
            )
            for name, r in group
        ]
        _wire.fill(layout, group[0][1].labels)
        header = {"name": name, "layout": layout, "trajectories": trajectories}
        header["times"] = [_times_of(recording) for _, recording in group]
        total = sum(trajectory.snapshots for trajectory in trajectories)
        present = np.delete(np.arange(math.prod(layout.shape)), list(layout.masked))

        def requests() -> Iterator[Message]:
            yield _wire.new("UploadDatasetRequest", header=header)
            for times in (r.times for _, r in group if r.times is not None):
                for part in _wire.cut(times.astype("<f8")):
                    yield _wire.new("UploadDatasetRequest", values=part)
            sent = 0
            for block in (b for _, recording in group for b in recording.blocks()):
                for part in _wire.cut(block[:, present] if layout.masked else block):
                    yield _wire.new("UploadDatasetRequest", values=part)
                sent += len(block)
                bar.show("uploading", sent / total)

        with self._connection.progress_bar() as bar:
            dataset = self._connection.write("UploadDataset", requests())
        warn(*dataset.warnings)
        return dataset
