"""The requests that run a model, with their data in them."""

import math
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from orrery import _forcing, _program, _readings, _recording, _wire
from orrery._connection import Connection
from orrery._forcing import Parameter
from orrery._labels import Labels
from orrery._program import Reading
from orrery._record import Record, warn
from orrery._upload import Data, Uploads
from orrery._wire import Message

_REAL_CALENDARS = ("standard", "proleptic_gregorian", "utc")
_USUAL_QUANTILES = (0.05, 0.5, 0.95)


class RunOptions(Reading, total=False):
    """What drives the data that a model is run on. `Model.forecast` explains it."""

    inputs: Data
    inputs_from: Data
    parameter: Parameter


class StartOptions(RunOptions, total=False):
    """Where a run starts, and what it returns. The same."""

    row: int
    points: Sequence[int | str]


class ReportOptions(RunOptions, total=False):
    """What a report shows. `Model.report` explains it."""

    steps: int
    forecast_row: int
    sensors: int
    points: Sequence[int | str]
    noise: float
    every: int
    seed: int
    format: str


class Requests:
    """The part of `Model` that all its verbs build on."""

    def __init__(self, connection: Connection, metadata: Message) -> None:
        self._connection = connection
        self._metadata = metadata
        self.name: str = metadata.name
        self.version: int = metadata.version
        self.family: str = metadata.family
        self.state_shape: tuple[int, ...] = tuple(metadata.layout.shape)
        self.inputs: list[str] = [one.name for one in metadata.inputs]
        self.parameters: list[str] = [one.name for one in metadata.parameters]

    def __str__(self) -> str:
        return f"{self.name}@{self.version}"

    @cached_property
    def _layout(self) -> Record:
        return _wire.to_record(self._metadata.layout)

    def _labels(self, **known: Any) -> Labels:
        return Labels(self._layout, self.inputs, self.parameters, **known)

    def _flat_indices(
        self, points: Sequence[int | str] | None, layout: Message | None = None
    ) -> list[int]:
        def locate(place: str) -> Any:
            return self._connection.call(
                "Locate", model=str(self), places=[place]
            ).points

        return _readings.flat_indices(points, layout or self._metadata.layout, locate)

    def _run(self, method: str, request: Message) -> Record:
        request.model = str(self)
        with closing(self._connection.read(method, request)) as responses:
            arrays, summary = _wire.gather(responses)
        warn(*summary.warnings)
        if "dates" in arrays and summary.clock.calendar in _REAL_CALENDARS:
            arrays["dates"] = np.round(1e6 * arrays.dates).astype("datetime64[us]")
        return Record(arrays | _wire.to_record(summary))

    @contextmanager
    def _request(
        self, kind: str, fields: dict[str, Any], data: Data | None, dt: float | None
    ) -> Iterator[tuple[Message, Labels]]:
        """A request with its data or the name of that, and its result's labels."""
        reading = _program.take_reading(fields, dt)
        forcing = _forcing.take_from_run(fields)
        observed = (
            self._metadata.koopman.observable
            if fields.get("output") == "observable"
            else None
        )
        if fields.get("points") is not None:
            fields["points"] = self._flat_indices(fields["points"], observed)
        request = _wire.new(kind, **fields)
        starts = "initial" in request.DESCRIPTOR.fields_by_name
        history_only = (
            starts
            and kind != "PropagateRequest"
            and fields.get("row") is None
            and not self.inputs
        )
        purpose: dict[str, Any] = {"for": str(self)}
        # A file then gives only the rows that the start reads.
        if (
            starts
            and kind != "PropagateRequest"
            and not {"inputs", "inputs_from"} & set(forcing)
        ):
            planned = self.inputs and "future_inputs" not in forcing
            purpose |= {
                "steps": fields.get("steps") or 1 if planned else 0,
                "row": fields.get("row"),
            }
        index = None
        with Uploads(self._connection, reading) as uploads:
            _forcing.add_to_run(request, uploads, forcing)
            if data is None:
                pass
            elif named := uploads.refer(data, **purpose):
                _wire.fill(request, named)
            else:
                history = max(1, self._metadata.history)
                scored = kind in ("EvaluateRequest", "ReportRequest")
                recordings = _recording.read(
                    data,
                    self._metadata.layout,
                    dt=dt,
                    any_order=history == 1 and not (scored or self.inputs),
                )
                if not scored:
                    self._warn_of_order(recordings[0].names)
                if len(recordings) == 1:
                    index = recordings[0].index
                if history_only:
                    del recordings[:-1]
                    recordings[0].rows = recordings[0].rows[-history:]
                if self._fits_inline(recordings):
                    rows = recordings[0].rows
                    states = recordings[0].values[rows.start : rows.stop]
                    _wire.fill(request, {"initial" if starts else "states": states})
                else:
                    request.datasets.extend(uploads.send(recordings))
            labels = self._labels(
                points=fields.get("points") or (),
                quantiles=list(getattr(request, "quantiles", ())) or _USUAL_QUANTILES,
                index=index,
            )
            if observed is not None:
                layout = _wire.to_record(observed) | {
                    "time_unit": self._layout.time_unit
                }
                labels = replace(labels, layout=Record(layout))
            yield request, labels

    def _warn_of_order(self, given: list[str]) -> None:
        """An array of results has no names to show that its columns have moved."""
        own = list(self._metadata.layout.names)
        folded = [name.casefold() for name in own]
        shared = [name for name in map(str.casefold, given) if name in folded]
        if shared != folded and sorted(shared) == sorted(folded):
            warn(
                f"results have the model's `columns`, {', '.join(own[:8])}, which are "
                "in another order than the data's. Their to_pandas() has the names"
            )

    def _fits_inline(self, recordings: list[_recording.Recording]) -> bool:
        """A tensor has no names, labels, dt, mask or times for the server to check."""
        first = recordings[0]
        size = len(first.rows) * math.prod(first.state_shape)
        return (
            len(recordings) == 1
            and not (first.names or first.labels or self._metadata.layout.masked)
            and first.dt is None
            and first.times is None
            and 0 < 8 * size <= _wire.PART_BYTES
        )


def request_fields(arguments: dict[str, Any]) -> dict[str, Any]:
    """Of a method's `locals()`, those that go into its request by name."""
    others = ("self", "data", "dt", "options")
    named = {name: value for name, value in arguments.items() if name not in others}
    return named | dict(arguments["options"])
