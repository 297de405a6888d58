"""What calls return."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import DTypeLike

from orrery import _notebook
from orrery._labels import Labelled, Labels, human_unit
from orrery._record import Array, Record

if TYPE_CHECKING:
    import pandas
    import xarray

# The arrays that are shaped as states, and how their labels end.
_STATES = {
    "states": "",
    "mean": "",
    "reconstruction": "",
    "lower": "_lower",
    "upper": "_upper",
    "spread": "_spread",
}
# The others that have a row for each time, and their further dimensions.
_BY_TIME = {
    "cluster": [],
    "coordinates": ["mode"],
    "left_coordinates": ["mode"],
    "probabilities": ["cluster"],
    "parameters": ["parameter"],
    "parameter_spread": ["parameter"],
    "residual": [],
    "unfamiliar": [],
}


class Result(Record):
    """A record that knows what its arrays mean."""

    _labels: Labels

    def to_pandas(self) -> "pandas.DataFrame":
        """As a frame, with the units in `attrs["units"]`.

        A table's state has its own columns, and then those such as `NAME_lower`. A
        field has a row for each time and point.
        """
        return self._labelled().to_pandas()

    def to_xarray(self) -> "xarray.Dataset":
        """As a Dataset, with dates, coordinates and units."""
        return self._labelled().to_xarray()

    def _with(self, labels: Labels) -> Self:
        self._labels = labels
        return self

    def _labelled(self) -> Labelled:
        raise NotImplementedError

    def _add_series(self, labelled: Labelled) -> Labelled:
        """The states first, so that they keep their names."""
        leading = list(labelled.rows)
        for key, suffix in _STATES.items():
            if key in self:
                labelled.add_states(self._labels, leading, self[key], suffix)
        for key, dims in _BY_TIME.items():
            if key in self and self[key].ndim == 1 + len(dims):
                labelled.add(key, ["time", *dims], self[key])
        return labelled


class Projection(Result):
    """States in a model's coordinates. The other arrays depend on the family."""

    residual: Array  # (rows)
    mean_squared_error: float
    mean_relative_error: float

    def _labelled(self) -> Labelled:
        labelled, index = Labelled(["time"]), self._labels.index
        if getattr(index, "tz", None) is not None:
            labelled.zone, index = index.tz, index.tz_convert(None)
        if index is not None:
            labelled.note("time", ["time"], index)
        return self._add_series(labelled)


class Run(Result):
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

    def _timed(self, rows: list[str]) -> Labelled:
        labelled, clock = Labelled(rows), self.clock
        times, unit = self.times, self._labels.layout.time_unit
        if "dates" in self:
            times, unit = self.dates, ""
            if times.dtype.kind == "f":
                import cftime

                times = cftime.num2date(times, "s since 1970-01-01", clock.calendar)
            elif clock.calendar == "utc":
                labelled.zone = getattr(self._labels.index, "tz", None) or "UTC"
        elif clock is not None:
            times, unit = clock.start + clock.step * np.arange(len(times)), clock.unit
        labelled.note("time", ["time"], times, unit)
        return labelled

    def _labelled(self) -> Labelled:
        return self._add_series(self._timed(["time"]))


class Forecast(Run):
    """`states` is (steps, state...), where row j is j + 1 steps after the start."""

    # As `states`, if a `level` was asked for.
    lower: Array
    upper: Array
    expected_error: Array  # (steps): normalized, and NaN past what was validated.
    resume: str  # For the call that goes on from here.

    def _labelled(self) -> Labelled:
        labelled = super()._labelled()
        labelled.note("lead", ["time"], self.times, self._labels.layout.time_unit)
        if "expected_error" in self:
            labelled.note("expected_error", ["time"], self.expected_error)
        return labelled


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

    def _labelled(self) -> Labelled:
        labelled = super()._labelled()
        labelled.note("lost", ["time"], self.lost)
        if "parameters" in self:
            labelled.note("parameter", ["parameter"], self._labels.parameters)
        return labelled


class Ensemble(Run):
    """`states` is (members, steps, state...); other outputs take its place."""

    members: int
    diverged_members: int

    def _labelled(self) -> Labelled:
        if "member" in self:
            visits = Labelled(["visit"])
            for key in ("member", "times", "cluster"):
                visits.add(key, ["visit"], self[key])
            return visits
        labelled = self._timed(["member", "time"] if "states" in self else ["time"])
        self._add_series(labelled)
        if "quantiles" in self:
            labelled.note("quantile", ["quantile"], self._labels.quantiles)
            leading = ["time", "quantile"]
            labelled.add_states(self._labels, leading, self.quantiles, "_quantile")
        if "cluster_names" in self:
            labelled.note("cluster", ["cluster"], self.cluster_names)
        return labelled


class Sensors(Result):
    """Where to put sensors. NumPy and `estimate` take it for its `points`."""

    points: Array  # (count): flat indices, the most useful first.
    names: list[str]
    expected_errors: Array  # (count): of an estimate from the first 1, 2, ...
    static_errors: Array  # The same from one row of readings alone.

    def __array__(self, dtype: DTypeLike | None = None, copy: bool = False) -> Array:
        return np.array(self.points, dtype)

    def _labelled(self) -> Labelled:
        labelled = Labelled(["count"])
        labelled.note("count", ["count"], 1 + np.arange(len(self.points)))
        for key in ("point", "name", "expected_error", "static_error"):
            labelled.add(key, ["count"], self[f"{key}s"])
        return labelled


class Linearization(Result):
    """A step takes x + dx to `A dx + B du` further, and the outputs move by `C dx`."""

    A: Array  # (n, n)
    B: Array  # (n, inputs)
    C: Array  # (p, n)
    state: Array  # (n): x, in the model's own coordinates.
    outputs: Array  # (p): flat, without masked points.

    def to_pandas(self) -> "pandas.DataFrame":
        """The system matrix [[A, B], [C, 0]], with x0, x1, ... for the coordinates."""
        import pandas

        own = [f"x{i}" for i in range(len(self.A))]
        direct = np.zeros((len(self.C), self.B.shape[1]))
        matrix = np.block([[self.A, self.B], [self.C, direct]])
        rows, columns = [*own, *self._output_names()], [*own, *self._labels.inputs]
        return pandas.DataFrame(matrix, rows, columns)

    def _output_names(self) -> list[Any]:
        layout, points = self._labels.layout, self._labels.points
        if not len(points):
            every = np.arange(np.prod(layout.shape, dtype=int))
            points = np.delete(every, layout.masked).tolist()
        names = self._labels.point_names(points)
        parts = [f"{name}.{part}" for name in names for part in ("real", "imag")]
        return parts if layout.complex else names

    def _labelled(self) -> Labelled:
        labelled = Labelled([])
        labelled.note("input", ["input"], self._labels.inputs)
        labelled.note("output", ["output"], self._output_names())
        labelled.add("A", ["next", "now"], self.A)
        labelled.add("B", ["next", "input"], self.B)
        labelled.add("C", ["output", "now"], self.C)
        labelled.add("state", ["now"], self.state)
        labelled.add("outputs", ["output"], self.outputs)
        return labelled


class Gradient(Result):
    """The slopes of a weighted sum of a forecast. A model may have only the first.

    Its labelled forms count steps from the start, with NaN where a value has no part.
    """

    initial: Array  # (rows, state...), over the last rows, which the start read.
    inputs: Array  # (rows, inputs)
    future_inputs: Array  # (steps, inputs)
    parameters: Array

    def _labelled(self) -> Labelled:
        none = np.empty((0, len(self._labels.inputs)))
        past, future = self.get("inputs", none), self.get("future_inputs", none)
        before = max(len(self.initial), len(past))
        steps = np.arange(1 - before, 1 + len(future))

        def at_steps(values: Array, end: int) -> Array:
            padded = np.full((len(steps), *values.shape[1:]), np.nan, values.dtype)
            padded[end - len(values) : end] = values
            return padded

        labelled = Labelled(["step"])
        labelled.note("step", ["step"], steps)
        layout = Record(self._labels.layout | {"unit": "", "units": []})
        whole = replace(self._labels, layout=layout, points=())
        labelled.add_states(whole, ["step"], at_steps(self.initial, before))
        for j, name in enumerate(self._labels.inputs):
            slopes = np.concatenate([past[:, j], future[:, j]])
            labelled.add(name, ["step"], at_steps(slopes, len(steps)))
        for j, name in enumerate(self._labels.parameters):
            labelled.add(
                name or "parameter", ["step"], at_steps(self.parameters[[j]], before)
            )
        return labelled


class Table(Result):
    """A result that is a list of `rows`, such as a sweep."""

    rows: list[Record]

    def _labelled(self) -> Labelled:
        labelled = Labelled(["row"])
        for key in self.rows[0] if self.rows else ():
            values = [np.nan if row[key] is None else row[key] for row in self.rows]
            labelled.add(key, ["row"], values)
        return labelled

    def _repr_html_(self) -> str:
        head = list(self.rows[0]) if self.rows else []
        return _notebook.table("", [head, *(list(row.values()) for row in self.rows)])


class Spectrum(Table):
    """The modes of a Koopman model, by falling share. A conjugate pair is one row."""

    unit: str  # Of `period` and `time_scale`, and the inverse of the rates'.

    @classmethod
    def _of(cls, lines: list[Record], unit: str, *, pairs: bool) -> "Spectrum":
        lines = [line for line in lines if not (pairs and line.imag < 0)]
        shares = [one.share * (2 if pairs and one.imag > 0 else 1) for one in lines]
        ranked = sorted(zip(shares, lines, strict=True), key=lambda pair: -pair[0])
        # The unit suits the quickest of the strong modes.
        strong = [line for share, line in ranked if share >= ranked[0][0] / 10]
        periods = [1 / abs(line.frequency) for line in strong if line.frequency]
        factor, unit = human_unit(min(periods or [ranked[0][1].time_scale]), unit)
        rows = [
            Record(
                share=share,
                period=factor / abs(line.frequency) if line.frequency else np.inf,
                time_scale=factor * line.time_scale,
                unit=unit,
                frequency=line.frequency / factor,
                growth_rate=line.growth_rate / factor,
                eigenvalue=complex(line.real, line.imag),
                standard_error=line.standard_error,
                residual=line.residual,
            )
            for share, line in ranked
        ]
        return cls(rows=rows, unit=unit)


class Evaluation(Result):
    """The scores of a model, and the same for each of `models` and `baselines`."""

    projection_error: float | None
    forecast: Record | None
    long_run: Record | None
    models: list[Record]
    baselines: list[Record]
    verdict: str
    _draw: Callable[[], _notebook.Report] | None = None

    def plot(self) -> _notebook.Report:
        """The report of the models on this data, which a notebook shows inline."""
        if self._draw is None:
            raise ValueError("a copy has lost its data: call model.plot(data)")
        return self._draw()

    def __getstate__(self) -> dict[str, Any]:
        return {"_labels": self._labels}

    def _labelled(self) -> Labelled:
        scores = [*self.models, *self.baselines]
        unit = self._labels.layout.time_unit
        labelled = Labelled(["model"])
        labelled.note("model", ["model"], [one.model for one in scores])
        labelled.note("lead", ["lead"], self.lead_times, unit)
        for key in ("mean_error", "horizon", "coverage", "crps", "diverged"):
            values = [one.forecast[key] if one.forecast else np.nan for one in scores]
            labelled.add(key, ["model"], values, unit if key == "horizon" else "")
        errors = np.array([one.projection_error for one in scores], float)
        labelled.add("projection_error", ["model"], errors)
        none = np.full(len(self.lead_times), np.nan)
        curves = [one.forecast.mean_errors if one.forecast else none for one in scores]
        labelled.note("error_by_lead", ["model", "lead"], curves)
        return labelled

    def _repr_html_(self) -> str:
        return _notebook.describe_scores(self, self._labels.layout)
