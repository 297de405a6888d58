"""Arrays, pandas frames and xarray arrays as snapshots in time.

Neither library is imported: their objects are known by their attributes.
"""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from orrery._record import Array, warn
from orrery._wire import Message, as_floats, new

_BLOCK_VALUES = 1 << 20
_MOST_COORDINATES = 8192
# "time", "t", "Time (s)", "valid_time" and so on.
_TIME_NAME = re.compile(
    r"(t|(\w+_)?time|times|time_?stamp|date|datetime|year)\s*([(\[](?P<unit>.*)[)\]])?",
    re.IGNORECASE,
)
_COUNTER_NAME = re.compile(r"unnamed: 0|index|(time_?)?step|iteration|frame", re.I)


@dataclass
class Recording:
    """Snapshots that are read block by block, so that no whole copy is made."""

    values: Any  # (rows, state...): anything with a shape and slices of rows
    names: list[str] = field(default_factory=list)
    times: Array | None = None  # (rows): the server finds dt and the gaps in them.
    time_unit: str = ""
    # For dates: their calendar, and the seconds from its 1970 to time 0.
    calendar: str = ""
    epoch: float = 0
    times_count_rows: bool = False  # Then they tell the gaps, but no dt.
    dt: float | None = None  # The caller's, which overrules the times.
    any_order: bool = False  # Whether the call reads each row by itself.
    # For pictures: the `quantity`, `unit` and `axes` of a Layout.
    labels: dict[str, Any] = field(default_factory=dict)
    index: Any = None  # The caller's own labels of the rows.
    rows: range = field(init=False)  # Those to send.

    def __post_init__(self) -> None:
        self.rows = range(self.values.shape[0])

    @property
    def state_shape(self) -> tuple[int, ...]:
        return tuple(self.values.shape[1:])

    def blocks(self) -> Iterator[Array]:
        """The values as (rows, points), in float64 or complex128."""
        points = math.prod(self.state_shape)
        step = max(1, _BLOCK_VALUES // max(1, points))
        for begin in self.rows[::step]:
            end = min(begin + step, self.rows.stop)
            yield as_floats(self.values[begin:end]).reshape(end - begin, points)

    def masked(self) -> Array:
        """The points that are missing at all times, as flat indices."""
        missing = np.ones(math.prod(self.state_shape), bool)
        for block in self.blocks():
            missing &= np.isnan(block).all(axis=0)
            if not missing.any():
                break
        return np.flatnonzero(missing)


def read(data: Any, layout: Message | None, **fields: Any) -> list[Recording]:
    """One for each trajectory, arranged for a model with that `layout`, if any."""
    state_shape = None if layout is None else tuple(layout.shape)
    several = is_list_of_arrays(data) and not all(
        not hasattr(part, "data_vars") and _is_state(np.shape(part), state_shape)
        for part in data
    )
    parts = data if several else [data]
    return [replace(_read_one(part, layout, state_shape), **fields) for part in parts]


def is_list_of_arrays(data: Any) -> bool:
    return isinstance(data, list | tuple) and any(
        hasattr(x, "shape") or hasattr(x, "data_vars") for x in data
    )


def _is_state(shape: tuple[int, ...], state_shape: tuple[int, ...] | None) -> bool:
    if state_shape is None:
        return not shape
    return shape in (state_shape, (), (math.prod(state_shape),))


def _read_one(
    data: Any, layout: Message | None, state_shape: tuple[int, ...] | None
) -> Recording:
    if hasattr(data, "data_vars"):
        return _read_dataset(data, layout)
    if hasattr(data, "coords"):
        return _read_xarray(data, layout)
    if hasattr(data, "columns") and hasattr(data, "iloc"):
        return _read_frame(data, layout)
    if hasattr(data, "iloc"):
        return _read_series(data, layout)
    if not isinstance(getattr(data, "dtype", None), np.dtype):
        data = np.asarray(data)
    if _is_state(data.shape, state_shape):
        data = as_floats(data[...])[np.newaxis]
    return Recording(data)


def _read_dataset(dataset: Any, layout: Message | None) -> Recording:
    """The model's own variables or, failing those, all that change in time."""
    times = _time_dims(dataset)
    bounds = {one.attrs.get("bounds") for one in dataset.coords.values()}
    arrays = {
        str(name): array
        for name, array in dataset.data_vars.items()
        if array.dtype.kind in "biufc"
        and set(times[:1]) <= set(array.dims)
        and not (name in bounds or str(name).endswith(("_bnds", "_bounds")))
    }
    # A table keeps its other columns, as some may be inputs.
    if layout is not None and not (layout.names and len(layout.shape) == 1):
        own = layout.names or [layout.quantity]
        if all(name in arrays for name in own):
            arrays = {name: arrays[name] for name in own}
    if len({frozenset(array.dims) for array in arrays.values()}) != 1:
        raise ValueError(
            f"the variables in time ({', '.join(arrays) or 'none'}) must "
            'have the same dimensions. Choose some, as in data[["u", "v"]]'
        )
    first = next(iter(arrays.values()))
    if len(arrays) == 1 and first.ndim > len(times[:1]):
        return _read_xarray(first, layout)
    joined = dataset[[array.name for array in arrays.values()]].to_dataarray("_names")
    recording = _read_xarray(joined, layout)
    units = [str(array.attrs.get("units", "")) for array in arrays.values()]
    recording.labels = {"axes": recording.labels["axes"][1:]}
    recording.labels |= {"units": units} if len(set(units)) > 1 else {"unit": units[0]}
    return recording


def _time_dims(data: Any) -> list[Any]:
    dated = [axis for axis in data.dims if _holds_dates(data[axis].values)]
    return dated + [axis for axis in data.dims if _TIME_NAME.fullmatch(str(axis))]


def _read_xarray(array: Any, layout: Message | None) -> Recording:
    axes = _time_dims(array)
    last = []
    if layout is not None:
        last = [one.name for one in layout.axes]
        last = last if set(last) <= set(array.dims) - set(axes[:1]) else []
        whole = sorted(array.shape) == sorted(layout.shape)
        if not axes and (whole or _is_state(array.shape, tuple(layout.shape))):
            array = array.expand_dims("_row")
    array = array.transpose(*axes[:1], ..., *last)
    recording = Recording(array.variable)
    recording.labels = {
        "quantity": str(array.name or ""),
        "unit": str(array.attrs.get("units", "")),
        "axes": [_describe_axis(array[axis]) for axis in array.dims[1:]],
    }
    if array.ndim > 1:
        recording.names = _names_in(array[array.dims[1]].values)
    if axes and axes[0] in array.coords:
        time = array[axes[0]]
        unit = str(time.attrs.get("units", "")).partition(" since ")[0]
        _set_times(recording, time.values, unit)
        recording.index = time.values
    return recording


def _describe_axis(axis: Any) -> Message:
    known = axis.dtype.kind in "iuf" and axis.size <= _MOST_COORDINATES
    return new(
        "Axis",
        name=str(axis.name),
        unit=str(axis.attrs.get("units", "")),
        coordinates=axis.values if known else None,
    )


def _read_series(series: Any, layout: Message | None) -> Recording:
    state_shape = () if layout is None else tuple(layout.shape)
    if state_shape and state_shape[0] <= len(series) and _is_row(series, state_shape):
        return _read_frame(series.to_frame().T.reset_index(drop=True), layout)
    recording = Recording(series.to_numpy(_float_type([series.dtype]), na_value=np.nan))
    _use_index(recording, series.index)
    return recording


def _is_row(series: Any, state_shape: tuple[int, ...]) -> bool:
    """Whether a series is one row of a frame, as frame.iloc[-1] is."""
    return bool(_names_in(series.index)) or _is_state(series.shape, state_shape)


def _read_frame(frame: Any, layout: Message | None) -> Recording:
    frame = frame.infer_objects()
    times, kept, left_out = [], [], []
    for j, name in enumerate(frame.columns):
        column = frame.iloc[:, j]
        if column.dtype.kind in "mM" or _is_time_column(name, column):
            times.append(j)
        elif column.dtype.kind not in "biufc":
            left_out.append(str(name))
        elif not (_COUNTER_NAME.fullmatch(str(name)) and _counts(column)):
            kept.append(j)
    if left_out:
        warn(f"columns that are not numeric are left out: {', '.join(left_out)}")
    numbers = frame.iloc[:, kept]
    names = [
        "_".join(map(str, label)) if isinstance(label, tuple) else str(label)
        for label in numbers.columns
    ]
    # The labels 0, 1, ... are positions, unless they are a model's names.
    positions = [str(j) for j in range(len(names))]
    if layout is None:
        by_position = names == positions
    else:
        named = layout.names and set(layout.names) <= set(names)
        by_position = set(names) == set(positions) and not named
    if by_position:
        place = {name: j for j, name in enumerate(names)}
        numbers, names = numbers.iloc[:, [place[name] for name in positions]], []
    values = numbers.to_numpy(_float_type(numbers.dtypes), na_value=np.nan)
    recording = Recording(values, names)
    if times and frame.index.dtype.kind not in "mM":
        _use_index(recording, numbers.set_index(frame.iloc[:, times[0]]).index)
    else:
        _use_index(recording, frame.index)
    return recording


def _is_time_column(name: object, column: Any) -> bool:
    """A column "T" may be a temperature, so the name alone does not decide."""
    if not _TIME_NAME.fullmatch(str(name)):
        return False
    if str(name).lower().startswith(("time", "date")):
        return True
    ordered = column.is_monotonic_increasing or column.is_monotonic_decreasing
    return str(name) != "T" and bool(ordered)


def _counts(values: Any) -> bool:
    whole = values.dtype.kind in "iu"
    return bool(whole and values.is_monotonic_increasing and values.is_unique)


def _use_index(recording: Recording, index: Any) -> None:
    if index.nlevels > 1:
        warn(
            "an index of several levels gives no times, so all rows count as one "
            "trajectory. Pass a list of frames for several"
        )
        return
    if hasattr(index, "to_timestamp"):  # Periods.
        index = index.to_timestamp()
    recording.index = index
    if getattr(index, "tz", None) is not None:
        index, recording.calendar = index.tz_convert(None), "utc"
    values = index.to_numpy()
    named = _TIME_NAME.fullmatch(str(index.name))
    if named or values.dtype.kind == "f" or _holds_dates(values):
        _set_times(recording, values, (named and named["unit"]) or "")
    elif _counts(index) and (np.diff(values) > 1).any():  # As after dropna.
        recording.times, recording.times_count_rows = values, True


def _set_times(recording: Recording, times: Array, unit: str) -> None:
    if _names_in(times[:1]):
        try:
            times = times.astype("datetime64[us]")
        except ValueError:
            warn(f"times such as '{times[0]}' give no dt. Parse them as dates first")
            return
    if _holds_dates(times):
        elapsed = times - times[0]
        if elapsed.dtype.kind == "O":
            elapsed = elapsed.astype("timedelta64[us]")
        _set_epoch(recording, times[0])
        times, unit = elapsed / np.timedelta64(1, "s"), "s"
    recording.times, recording.time_unit = times, unit


def _set_epoch(recording: Recording, first: Any) -> None:
    """From the first of some dates. Durations have none."""
    if hasattr(first, "calendar"):  # cftime's.
        origin = type(first)(1970, 1, 1, calendar=first.calendar)
        recording.calendar = first.calendar
        recording.epoch = (first - origin).total_seconds()
    elif not isinstance(first, np.timedelta64) and first == first:  # Not NaT.
        if getattr(first, "tzinfo", None) is not None:
            recording.calendar, recording.epoch = "utc", first.timestamp()
            return
        recording.calendar = recording.calendar or "proleptic_gregorian"
        recording.epoch = int(np.datetime64(first, "us").astype(np.int64)) / 1e6


def _holds_dates(values: Array) -> bool:
    """NumPy's dates and durations, or objects such as cftime's."""
    return values.size > 0 and (
        values.dtype.kind in "mM" or hasattr(values.flat[0], "timetuple")
    )


def _names_in(labels: Any) -> list[str]:
    if all(isinstance(label, str) for label in labels):
        return [str(label) for label in labels]
    return []


def _float_type(dtypes: Any) -> type:
    return complex if any(dtype.kind == "c" for dtype in dtypes) else float
