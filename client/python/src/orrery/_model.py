"""A model on a server, and the verbs that every family has."""

import io
import math
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import IO, Any, Self, Unpack

import numpy as np
from google.protobuf import json_format
from numpy.typing import ArrayLike

from orrery import _forcing, _notebook, _program, _readings, _recording, _stepper, _wire
from orrery._connection import Connection
from orrery._forcing import Parameter
from orrery._labels import Labels
from orrery._program import Reading
from orrery._record import Array, Record, replacing, warn
from orrery._results import (
    Ensemble,
    Estimate,
    Evaluation,
    Forecast,
    Gradient,
    Linearization,
    Projection,
    Sensors,
    Spectrum,
)
from orrery._stepper import Stepper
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


class Model:
    """One version of a model. Later fits of its name leave it as it is.

    Where a method takes `data`, one state without the time axis will do too. `dt`
    replaces the data's own step, and `orrery.inspect` lists the `options` for files.

    A pickle holds the whole model. Loading it starts a private server, as `local` does.
    """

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

    def __repr__(self) -> str:
        return f"<orrery.Model {self}: {self.family}, states {self.state_shape}>"

    def _repr_html_(self) -> str:
        return _notebook.describe_model(self.summary)

    def __reduce__(self) -> tuple[Any, ...]:
        from orrery._client import unpickle  # That module builds on this one.

        file = io.BytesIO()
        self._save(file)
        return unpickle, (self.name, file.getvalue())

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    @cached_property
    def _layout(self) -> Record:
        return _wire.to_record(self._metadata.layout)

    @cached_property
    def summary(self) -> Record:
        """What the fit chose and found, such as `rank`, `clusters` or `spectrum`."""
        return _wire.to_flat_record(self._metadata, "details")

    @cached_property
    def arrays(self) -> Record:
        """Its arrays by name, such as `centroids`. The first use downloads them."""
        return self._download()[0]

    @cached_property
    def mesh(self) -> Record:
        """The arrays of its mesh, such as `mesh_points`, if it was fitted on one."""
        request = _wire.new("GetModelRequest", model=str(self))
        with closing(self._connection.read("GetMesh", request)) as responses:
            return _wire.gather(responses)[0]

    def spectrum(self) -> Spectrum:
        """A Koopman model's modes, with periods in a unit that suits the first."""
        if not self.summary.get("spectrum"):
            raise ValueError(f"{self} has no spectrum: fit a koopman model for one")
        layout = self._layout
        return Spectrum._of(
            self.summary.spectrum, layout.time_unit, pairs=not layout.complex
        )

    def compare(self, other: "Model | str") -> float:
        """The adjusted Rand index of two models' clusters of the same data."""
        found = self._connection.call(
            "ComparePartitions", model=str(self), other=str(other)
        )
        return float(found.adjusted_rand_index)

    def project(
        self,
        data: Data,
        *,
        reconstruction: bool = False,
        omit_coordinates: bool = False,
        dt: float | None = None,
        **options: Unpack[Reading],
    ) -> Projection:
        """Expresses states in the model's coordinates, and measures what is lost.

        With `reconstruction`, the result also has the states as the model holds them.
        With `omit_coordinates`, it lacks the family's own arrays.
        """
        fields = request_fields(locals())
        with self._request("ProjectRequest", fields, data, dt) as (request, labels):
            return Projection(self._run("Project", request))._with(labels)

    def reconstruct(self, cluster: ArrayLike, coordinates: ArrayLike) -> Array:
        """The reverse of `project`: (rows) and (rows, rank) to (rows, state...)."""
        labels = np.asarray(cluster).astype("<i8", casting="same_kind")
        values = _wire.as_floats(coordinates)
        requests = math.ceil(max(1, values.nbytes) / (8 * _wire.PART_BYTES))
        parts = zip(
            *(np.array_split(x, requests) for x in (labels, values)), strict=True
        )
        arrays, _ = _wire.gather(
            response
            for some_labels, some_values in parts
            for response in self._connection.read(
                "Reconstruct",
                _wire.new(
                    "ReconstructRequest",
                    model=str(self),
                    cluster=_wire.to_tensor(some_labels),
                    coordinates=some_values,
                ),
            )
        )
        return np.asarray(arrays.states)

    def attach(self, *, substeps: int = 1, **equation: ArrayLike) -> "Model":
        """A new version of this atlas, whose dynamics are your projected equation.

        Its arrays are `b` (K, r), `A` (K, r, r), `B` (K, r, r, r) and optionally `L`.
        """
        arrays = {name: _wire.as_floats(values) for name, values in equation.items()}
        arrays["equation_substeps"] = np.array(substeps, "<i8")
        parts = _wire.model_parts(_wire.new("Model", name=str(self)), arrays)
        return Model(self._connection, self._connection.write("AttachEquation", parts))

    def forecast(
        self,
        data: Data | None = None,
        steps: int | None = None,
        *,
        resume: str | None = None,
        row: int | None = None,
        every: int | None = None,
        points: Sequence[int | str] | None = None,
        level: float | None = None,
        output: str | None = None,
        max_norm: float | None = None,
        omit_spread: bool = False,
        inputs: Data | None = None,
        future_inputs: Data | None = None,
        parameter: Parameter | None = None,
        seed: int = 0,
        dt: float | None = None,
        **options: Unpack[Reading],
    ) -> Forecast:
        """The best estimate of the `steps` states that follow one.

        resume: in place of `data`, that of the forecast to go on from.
        row: the start, by default the last row. Earlier rows serve as history.
        every, points: return only each n-th step, or only these points, by flat
            index or name.
        level: such as 0.9, for `lower` and `upper` that bound what will be measured
            with that chance.
        output: "states", "coordinates", or a Koopman model's "observable".
        max_norm: the distance from the training mean that counts as divergence.
            A forecast that diverges warns, and holds the states before that.
        omit_spread: leave out a cnm's `spread`, which is costly for large states.
        inputs: those at the rows of `data`, unless they are columns of it.
        future_inputs: those from the first step on. The default is those of the rows
            after the start, which is then by default the last row that has a state.
        parameter: the value to run a parametric model at, or a dict of them.
        """
        fields = request_fields(locals())
        with self._request("ForecastRequest", fields, data, dt) as (request, labels):
            result = Forecast(self._run("Forecast", request))._with(labels)
        if result.diverged_at_step is not None:
            warn(f"the forecast diverged at step {result.diverged_at_step} of {steps}")
            result.setdefault("states", np.empty((0, *self.state_shape)))
            result.setdefault("times", np.empty(0))
        return result

    def propagate(
        self,
        data: Data | None = None,
        steps: int | None = None,
        *,
        members: int | None = None,
        each_row: bool | None = None,
        row: int | None = None,
        every: int | None = None,
        output: str | None = None,
        quantiles: Sequence[float] | None = None,
        perturbation: float | None = None,
        max_norm: float | None = None,
        interpolation: str | None = None,
        output_step: float | None = None,
        inputs: Data | None = None,
        future_inputs: Data | None = None,
        parameter: Parameter | None = None,
        seed: int = 0,
        dt: float | None = None,
        **options: Unpack[Reading],
    ) -> Ensemble:
        """Carries uncertainty forward, as an ensemble.

        data: the start of each member, or with `members` or `row` the start of all.
            A cnm needs none. Members from one start have the model's own error in them.
        each_row: says that each row starts a member, which statistics need to be told.
        output: "states"; "statistics" for `mean`, `spread` and `quantiles`; or a
            cnm's "visits" or "probabilities".
        perturbation: in place of the model's error, the noise on an atlas's start, as
            a share of each coordinate's deviation in training.
        quantiles: for statistics. The default is 0.05, 0.5 and 0.95.
        interpolation, output_step: a cnm's "spline" or "linear", and its step's time.
        future_inputs: as in `forecast`, or a series for each member.
        """
        fields = request_fields(locals())
        with self._request("PropagateRequest", fields, data, dt) as (request, labels):
            result = Ensemble(self._run("Propagate", request))._with(labels)
        if "states" in result:
            shape = (result.members, result.steps, *result.states.shape[1:])
            result["states"] = result.states.reshape(shape)
        if result.diverged_members:
            warn(f"{result.diverged_members} of {result.members} members diverged")
        return result

    def estimate(
        self,
        readings: Data | Mapping[str, float] | None = None,
        points: Sequence[int | str] | None = None,
        *,
        noise: ArrayLike | None = None,
        smooth: bool = False,
        steps: int | None = None,
        level: float | None = 0.9,
        resume: str | None = None,
        members: int | None = None,
        inputs: Data | None = None,
        future_inputs: Data | None = None,
        parameter: Parameter | None = None,
        seed: int = 0,
        dt: float | None = None,
        **options: Unpack[Reading],
    ) -> Estimate:
        """The whole state from a few sensors, with no known start.

        readings: (rows, sensors) with a row for each step and NaN for no reading,
            or one such row. Named columns are matched with a table's.
        points: what each column reads, by flat index or name.
        noise: its standard deviation, for all sensors or for each. By default it is
            found from the readings.
        smooth: use later readings too.
        steps: go on past the last reading, with any `future_inputs`.
        level: the chance that `lower` and `upper` bound the true state. None saves
            the time that they take.
        resume: that of the result whose readings these follow.
        parameter: those that are known. The others are estimated.
        """
        fields = request_fields(locals())
        del fields["readings"]
        fields["points"] = self._flat_indices(points)
        forcing = _forcing.take_from_run(fields)
        reading = _program.take_reading(fields, dt)
        request = _wire.new("EstimateRequest", model=str(self), **fields)
        with Uploads(self._connection, reading) as uploads:
            _forcing.add_to_run(request, uploads, forcing)
            if readings is not None:
                _readings.add_to(request, uploads, readings, dt)
            labels = self._labels(index=getattr(readings, "axes", [None])[0])
            result = Estimate(self._run("Estimate", request))._with(labels)
        result.update(lost=result.lost > 0, ignored=result.ignored > 0)
        return result

    def sensors(
        self,
        count: int,
        among: Sequence[int | str] | None = None,
        *,
        noise: float | None = None,
        every: int | None = None,
        seed: int = 0,
    ) -> Sensors:
        """Places `count` sensors for `estimate`, at any points or `among` some.

        noise: its standard deviation. The default is 5% of the data's.
        every: the steps from one reading to the next.
        """
        request = _wire.new(
            "SensorsRequest",
            model=str(self),
            count=count,
            among=self._flat_indices(among),
            noise=noise,
            every=every,
            seed=seed,
        )
        return Sensors(self._summary_of("Sensors", request))._with(self._labels())

    def linearize(
        self,
        data: Data,
        *,
        row: int | None = None,
        points: Sequence[int | str] | None = None,
        inputs: Data | None = None,
        future_inputs: Data | None = None,
        parameter: Parameter | None = None,
        dt: float | None = None,
        **options: Unpack[Reading],
    ) -> Linearization:
        """The state-space matrices at the start that `forecast` would take.

        The step has the first future inputs or, if there are none, the start's own.
        """
        fields = request_fields(locals())
        with self._request("LinearizeRequest", fields, data, dt) as (request, labels):
            return Linearization(self._run("Linearize", request))._with(labels)

    def gradient(
        self,
        data: Data,
        weights: Any,
        *,
        row: int | None = None,
        every: int = 1,
        points: Sequence[int | str] | None = None,
        inputs: Data | None = None,
        future_inputs: Data | None = None,
        parameter: Parameter | None = None,
        dt: float | None = None,
        **options: Unpack[Reading],
    ) -> Gradient:
        """The slopes of `sum(weights * forecast)` in the start, inputs and parameters.

        weights: shaped as the forecast's states, which tells its steps. For the
            gradient of any loss, pass that loss's slopes in the states.
        """
        fields = request_fields(locals())
        del fields["weights"]
        fields.setdefault("steps", every * len(weights))
        with (
            self._request("DifferentiateRequest", fields, data, dt) as (
                request,
                labels,
            ),
            Uploads(self._connection) as uploads,
        ):
            listed = isinstance(weights, list | tuple)
            table = np.array(weights) if listed else weights
            _forcing.add_table(request, uploads, "weight", table)
            return Gradient(self._run("Differentiate", request))._with(labels)

    def apply_jacobian(
        self,
        data: Data,
        steps: int,
        change: Mapping[str, ArrayLike],
        *,
        dt: float | None = None,
        **options: Any,
    ) -> Array:
        """How the states of `forecast` change, to first order. It takes those options.

        change: of any of the arrays that `gradient` returns, under their names.
        """
        changes = {f"{name}_change": values for name, values in change.items()}
        fields = {"steps": steps, **changes, **options}
        with self._request("DifferentiateRequest", fields, data, dt) as (request, _):
            return np.asarray(self._run("Differentiate", request).states)

    def stepper(
        self,
        data: Data | None = None,
        *,
        row: int | None = None,
        points: Sequence[int | str] = (),
        inputs: Data | None = None,
        parameter: Parameter | None = None,
        dt: float | None = None,
        **options: Unpack[Reading],
    ) -> Stepper:
        """A run of the model in this process, whose steps take microseconds.

        data, row: the start. The default is the end of the training data.
        points: return only these of each state, by flat index or name.
        """
        points = self._flat_indices(points)
        fields = request_fields(locals())
        program = b"".join(self._program(fields | {"format": "program"}, data, dt))
        return Stepper(
            program,
            _stepper.describe(self._metadata, self._labels(points=points)),
            None,
        )

    def evaluate(
        self,
        data: Data,
        steps: int | None = None,
        *,
        starts: int | None = None,
        beside: Sequence["Model | str"] = (),
        seed: int = 0,
        dt: float | None = None,
        **options: Unpack[RunOptions],
    ) -> Evaluation:
        """Scores forecasts of `steps` rows from `starts` rows of held-out data.

        The result has this model's `projection_error`, `forecast` and `long_run`,
        and the same for each of `baselines` and of `models`, which adds those `beside`.
        It takes `inputs` and `parameter` as `forecast` does.
        """
        models = [str(model) for model in (self, *beside)]
        fields = {"models": models, "steps": steps, "starts": starts, "seed": seed}
        with self._request("EvaluateRequest", fields | options, data, dt) as (
            request,
            labels,
        ):
            result = self._summary_of("Evaluate", request)
        warn(*result.warnings)
        scores = Evaluation(result.models[0] | result)._with(labels)
        shown: Any = {"beside": beside, "steps": steps, "seed": seed, **options}
        scores._draw = partial(self.plot, data, dt=dt, **shown)
        return scores

    def report(
        self,
        path: str | os.PathLike[str],
        data: Data | None = None,
        *,
        beside: Sequence["Model | str"] = (),
        dt: float | None = None,
        **options: Unpack[ReportOptions],
    ) -> Path:
        """Draws the model as one HTML file, which works offline, and returns its path.

        data: also score it and show a forecast on this.
        beside: other models, to compare on shared axes.
        With `sensors`, a count, or `points`, it shows how `estimate` follows `data`.
        That takes `noise` and `every` as `sensors` does.
        steps: the length of the forecasts.
        forecast_row: show only an animation of the forecast from this row.
        format: "json" for the numbers and texts of the views.
        """
        models = [str(model) for model in (self, *beside)]
        fields = {"models": models, **options}
        with self._request("ReportRequest", fields, data, dt) as (request, _):
            return self._connection.write_report(request, path)

    def plot(
        self,
        data: Data | None = None,
        *,
        beside: Sequence["Model | str"] = (),
        height: int = 900,
        dt: float | None = None,
        **options: Unpack[ReportOptions],
    ) -> _notebook.Report:
        """The views of `report`, for a notebook to show, `height` pixels high."""
        fields = {"models": [str(model) for model in (self, *beside)], **options}
        with self._request("ReportRequest", fields, data, dt) as (request, _):
            return _notebook.Report(
                b"".join(self._connection.report(request)).decode(), height
            )

    def export(
        self,
        path: str | os.PathLike[str],
        data: Data | None = None,
        *,
        dt: float | None = None,
        **options: Unpack[StartOptions],
    ) -> None:
        """Writes the file of `orrery export`. It appears only when whole.

        path: an .npz of the whole model; or a .c, with its .h, or an .fmu, which run
            without Orrery. Those take `data` and the options of `stepper`. A .nc, .csv,
            .vtu or .pvd gets its modes or centroids.
        """
        path = Path(path)
        kind = path.suffix.lower()[1:]
        if kind in ("c", "fmu"):
            header = {"h": path.with_suffix(".h")} if kind == "c" else {}
            for form, target in ({kind: path} | header).items():
                fields = {"format": form, "name": path.stem, **options}
                with replacing(target) as draft, draft.open("wb") as file:
                    file.writelines(self._program(fields, data, dt))
            return
        if data is not None or options:
            raise TypeError("only a .c or an .fmu file takes `data` and options")
        if kind in ("nc", "csv", "vtu", "pvd"):
            self._connection.command(["export", str(self)], {"output": path})
            return
        with replacing(path) as draft, draft.open("wb") as file:
            self._save(file)

    def set_alias(self, alias: str) -> None:
        """Makes NAME@alias mean this version."""
        self._connection.call("SetAlias", model=str(self), alias=alias)

    def delete(self, *, all: bool = False, force: bool = False) -> None:
        """Deletes this version, or `all` of its name. An alias needs `force`."""
        model = self.name if all else str(self)
        self._connection.call("DeleteModel", model=model, all=all, force=force)

    def _save(self, file: IO[bytes]) -> None:
        arrays, metadata = self._download()
        text = json_format.MessageToJson(metadata, preserving_proto_field_name=True)
        np.savez(file, **arrays, metadata=np.frombuffer(text.encode(), np.uint8))

    def _labels(self, **known: Any) -> Labels:
        return Labels(self._layout, self.inputs, self.parameters, **known)

    def _flat_indices(self, points: Sequence[int | str] | None) -> list[int]:
        def locate(place: str) -> Any:
            return self._connection.call(
                "Locate", model=str(self), places=[place]
            ).points

        return _readings.flat_indices(points, self._metadata.layout, locate)

    def _download(self) -> tuple[Record, Message]:
        request = _wire.new("ExportModelRequest", model=str(self))
        with closing(self._connection.read("ExportModel", request)) as responses:
            return _wire.gather(responses)

    def _program(
        self, fields: dict[str, Any], data: Data | None, dt: float | None
    ) -> Iterator[bytes]:
        with self._request("ExportProgramRequest", fields, data, dt) as (request, _):
            request.model = str(self)
            with closing(self._connection.read("ExportProgram", request)) as responses:
                for response in responses:
                    warn(*response.summary.warnings)
                    yield response.data

    def _summary_of(self, method: str, request: Message) -> Record:
        with (
            closing(self._connection.read(method, request)) as responses,
            self._connection.progress_bar() as bar,
        ):
            for response in responses:
                bar.show(response.working.stage, response.working.fraction)
        return _wire.to_record(response.summary)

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
        if fields.get("points") is not None:
            fields["points"] = self._flat_indices(fields["points"])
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
            yield (
                request,
                self._labels(
                    points=fields.get("points") or (),
                    quantiles=list(getattr(request, "quantiles", ()))
                    or _USUAL_QUANTILES,
                    index=index,
                ),
            )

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
