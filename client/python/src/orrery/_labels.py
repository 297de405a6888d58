"""Arrays with the names, times and coordinates that pandas and xarray give them.

Those libraries are imported only by the calls that return their objects.
"""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from orrery._record import Array, Record

_SECONDS = {
    "years": 365.2425 * 86400,
    "days": 86400,
    "hours": 3600,
    "minutes": 60,
    "seconds": 1,
    "milliseconds": 1e-3,
    "microseconds": 1e-6,
}
_SYMBOLS = dict(zip(("yr", "d", "h", "min", "s", "ms", "us"), _SECONDS, strict=True))


def human_unit(time: float, unit: str) -> tuple[float, str]:
    """The factor from `unit` to the largest one that `time` nearly fills, and that."""
    name = _SYMBOLS.get(unit, unit.lower().removesuffix("s") + "s")
    if name in _SECONDS and math.isfinite(time):
        for other, seconds in _SECONDS.items():
            if time * _SECONDS[name] >= 0.95 * seconds:
                return _SECONDS[name] / seconds, other
    return 1, unit


@dataclass(frozen=True)
class Labels:
    """What a call knows of its result beyond the server's reply."""

    layout: Record
    inputs: Sequence[str] = ()
    parameters: Sequence[str] = ()
    points: Sequence[int] = ()  # If the states hold only these.
    quantiles: Sequence[float] = ()
    index: Any = None  # Of the rows that were given, if they had one.

    def point_names(self, points: Sequence[int]) -> list[Any]:
        """A table's columns by name, and other points by flat index."""
        named = len(self.layout.shape) == 1 and self.layout.names
        return [self.layout.names[i] if named else int(i) for i in points]


class Variable(NamedTuple):
    dims: tuple[str, ...]
    values: Any
    attrs: dict[str, str]


@dataclass
class Labelled:
    """The parts of an xarray Dataset."""

    rows: list[str]  # The dimensions of a frame's index. The others make columns.
    coords: dict[str, Variable] = field(default_factory=dict)
    variables: dict[str, Variable] = field(default_factory=dict)
    zone: Any = None  # Of the dates, which are then in UTC.
    bare: str = ""  # The variable whose columns go by their labels alone.

    def add(self, name: str, dims: Sequence[str], values: Any, unit: str = "") -> None:
        self.variables[self._free(name)] = _variable(dims, values, unit)

    def note(self, name: str, dims: Sequence[str], values: Any, unit: str = "") -> None:
        """Adds a coordinate. A frame shows only those of its dimensions."""
        self.coords[self._free(name)] = _variable(dims, values, unit)

    def add_states(
        self, labels: Labels, leading: Sequence[str], values: Array, suffix: str = ""
    ) -> None:
        """A variable for each named column, or else one for the whole state."""
        layout, shape = labels.layout, values.shape[len(leading) :]
        names, units = layout.names, layout.units or [layout.unit] * len(layout.names)
        if len(labels.points) and len(layout.shape) == 1 and names:
            names, units = ([x[i] for i in labels.points] for x in (names, units))
            axes = []
        elif len(labels.points):
            names, axes = [], [("point", labels.points, "")]
        else:
            axes = _axes_of(layout)
        dims = [name + "_" * (name in leading) for name, _, _ in axes]
        for dim, (_, coordinates, unit) in zip(dims, axes, strict=True):
            if len(coordinates):
                self.coords[dim] = _variable([dim], coordinates, unit)
        if len(shape) > 1:
            self.rows += [dim for dim in dims if dim not in self.rows]
        if not names:
            self.bare = layout.quantity or "state"
            self.add(self.bare + suffix, [*leading, *dims], values, layout.unit)
        for i, name in enumerate(names):
            column = values[(slice(None),) * len(leading) + (i,)]
            self.add(name + suffix, [*leading, *dims], column, units[i])

    def to_xarray(self) -> Any:
        import xarray

        return xarray.Dataset(
            {name: tuple(one) for name, one in self.variables.items()},
            {name: tuple(one) for name, one in self.coords.items()},
        )

    def to_pandas(self) -> Any:
        import pandas

        sizes = {
            dim: size
            for one in self.variables.values()
            for dim, size in zip(one.dims, np.shape(one.values), strict=True)
        }
        levels = {
            dim: pandas.Index(
                self.coords[dim].values if dim in self.coords else range(size), name=dim
            )
            for dim, size in sizes.items()
        }
        if self.zone is not None:
            levels["time"] = levels["time"].tz_localize("UTC").tz_convert(self.zone)
        rows = [levels[dim] for dim in self.rows]
        index = pandas.MultiIndex.from_product(rows) if len(rows) > 1 else rows[0]
        columns: dict[Hashable, Array] = {}
        units = {}
        for name, (dims, values, attrs) in self.variables.items():
            if not set(self.rows) <= set(dims):
                continue
            order = [dims.index(dim) for dim in self.rows]
            others = [levels[dim] for dim in dims if dim not in self.rows]
            table = np.moveaxis(values, order, range(len(order)))
            for place in np.ndindex(table.shape[len(order) :]):
                parts = [level[i] for level, i in zip(others, place, strict=True)]
                alone = name == self.bare and len(parts) == 1
                key = parts[0] if alone else "_".join(map(str, [name, *parts]))
                columns[key] = table[(..., *place)].ravel()
                units[key] = attrs.get("units")
        frame = pandas.DataFrame(columns, index)
        frame.attrs["units"] = {key: unit for key, unit in units.items() if unit}
        return frame

    def _free(self, name: str) -> str:
        """A column's own name may be one that we give, such as `lead` or `a_lower`."""
        while name in self.variables or name in self.coords:
            name += "_"
        return name


def _variable(dims: Sequence[str], values: Any, unit: str) -> Variable:
    return Variable(tuple(dims), np.asarray(values), {"units": unit} if unit else {})


def _axes_of(layout: Record) -> list[tuple[str, Any, str]]:
    """The name, coordinates and unit of each axis of a state but that of its names."""
    count = len(layout.shape) - bool(layout.names)
    axes = [(f"axis{i}", (), "") for i in range(count)]
    for i, axis in zip(reversed(range(count)), reversed(layout.axes), strict=False):
        axes[i] = (axis.name or axes[i][0], axis.coordinates, axis.unit)
    if len(sites := {one.on_cells for one in layout.fields}) == 1:
        axes[-1] = ("cell" if sites.pop() else "point", (), "")
    return axes
