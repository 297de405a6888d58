"""A model on a server, and the verbs that every family has."""

import io
import math
import os
from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import cached_property, partial
from pathlib import Path
from typing import IO, Any, Self, Unpack

import numpy as np
from google.protobuf import json_format
from numpy.typing import ArrayLike

from orrery import _forcing, _notebook, _program, _readings, _wire
from orrery._derivatives import Derivatives
from orrery._forcing import Parameter
from orrery._program import Reading
from orrery._record import Array, Record, replacing, warn
from orrery._requests import (
    ReportOptions,
    RunOptions,
    StartOptions,
    request_fields,
)
from orrery._results import (
    Ensemble,
    Estimate,
    Evaluation,
    Forecast,
    Projection,
    Sensors,
    Spectrum,
)
from orrery._upload import Data, Uploads
from orrery._wire import Message


class Model(Derivatives):
    """One version of a model. Later fits of its name leave it as it is.

    Where a method takes `data`, one state without the time axis will do too. `dt`
    replaces the data's own step, and `orrery.inspect` lists the `options` for files.

    A pickle holds the whole model. Loading it starts a private server, as `local` does.
    """

    def __repr__(self) -> str:
        return f"<orrery.Model {self}: {self.family}, states {self.state_shape}>"

    def _repr_html_(self) -> str:
        return _notebook.describe_model(_wire.to_record(self._metadata))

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
        """A Koopman model's modes, with periods in a unit that suits them."""
        if not self.summary.get("spectrum"):
            raise ValueError(f"{self} has no spectrum: fit a koopman model for one")
        layout = self._layout
        return Spectrum._of(
            self.summary.spectrum, layout.time_unit, pairs=not self.summary.complex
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
        return Sensors(self._connection.summary("Sensors", request))._with(
            self._labels()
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
            result = self._connection.summary("Evaluate", request)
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

    def _download(self) -> tuple[Record, Message]:
        request = _wire.new("ExportModelRequest", model=str(self))
        with closing(self._connection.read("ExportModel", request)) as responses:
            return _wire.gather(responses)
