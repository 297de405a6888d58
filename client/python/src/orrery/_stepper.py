"""A model that runs in this process, on the C runtime."""

import copy
import ctypes
import functools
import math
from collections.abc import Mapping
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from orrery import _wire
from orrery._labels import Labels
from orrery._record import Array
from orrery._results import Linearization

# In the model's order, or by name.
Values = ArrayLike | Mapping[str, float]

# The first entries of a program, as runtime.h lists them.
_HEADER = (
    *("format", "code_size", "constant_count", "state_size", "outputs", "inputs"),
    *("parameters", "order", "fewest_rows", "history", "seasonal", "memory", "saved"),
    *("time_at", "parameters_at", "inputs_at", "outputs_at"),
)
_FORMAT = 1
_NOT_FINITE, _TOO_FEW_ROWS = 1, 2


@functools.cache
def _runtime() -> ctypes.CDLL:
    path = Path(__file__).with_name("libruntime.so")
    if not path.exists():
        raise RuntimeError(
            "orrery was installed without a C compiler, and so without the runtime "
            "that a stepper needs: install `cc`, and then orrery again"
        )
    return ctypes.CDLL(str(path))


def _pointer(array: Array) -> ctypes.c_void_p:
    return ctypes.c_void_p(array.ctypes.data)


class Stepper:
    """One run of a model, which needs no server. Get one from `Model.stepper`.

    It can be copied and pickled. One thread may use it at a time.
    """

    def __init__(
        self, program: bytes, about: SimpleNamespace, saved: Array | None
    ) -> None:
        """`about` is from `describe`, and `saved` from the run that this one copies."""
        self._bytes, self._about = program, about
        self.dt: float = about.dt
        self.inputs: list[str] = about.inputs
        self.parameters: list[str] = about.parameters
        code = np.frombuffer(program, "<i4")
        sizes = SimpleNamespace(**dict(zip(_HEADER, map(int, code), strict=False)))
        if sizes.format != _FORMAT:
            raise RuntimeError("the server is of another version: upgrade the client")
        address = code.ctypes.data
        view = (ctypes.c_void_p * 2)(address, address + 4 * sizes.code_size)
        self._sizes, self._library = sizes, _runtime()
        self._run = np.zeros(sizes.memory)
        self._inputs = np.zeros(sizes.inputs)
        self._parameters = self._run[sizes.parameters_at :][: sizes.parameters]
        self._outputs = self._run[sizes.outputs_at :][: sizes.outputs].view(about.dtype)
        self._both = (view, _pointer(self._run))
        self._all = (*self._both, _pointer(self._inputs))
        self.reset()
        if saved is not None:
            self._run[: sizes.saved] = saved

    def __reduce__(self) -> tuple[Any, ...]:
        saved = self._run[: self._sizes.saved].copy()
        return Stepper, (self._bytes, self._about, saved)

    def copy(self) -> "Stepper":
        """Another run, which goes on as this one would."""
        return copy.copy(self)

    @property
    def state(self) -> Array:
        """The state now, or its chosen points, with NaN where it is masked."""
        self._library.OrreryRead(*self._both)
        about = self._about
        if about.output_mask is None:
            return np.array(self._outputs.reshape(about.output_shape))
        whole = np.full(about.output_shape, np.nan, about.dtype)
        whole[about.output_mask] = self._outputs
        return whole

    def step(self, inputs: Values | None = None) -> Array:
        """Takes one step, and returns the new `state`.

        inputs: those of the row that the step leads to, in order or by name.
        """
        if inputs is not None or self.inputs:
            _assign(self._inputs, inputs, self.inputs, "inputs")
        if status := self._library.OrreryStep(*self._all):
            raise self._error(status)
        return self.state

    def reset(self) -> None:
        """Goes back to the start that it was made with."""
        self._library.OrreryReset(*self._both)

    def start(
        self,
        history: ArrayLike,
        inputs: Any = None,
        *,
        years: float = math.nan,
    ) -> None:
        """Starts at the last row of `history`, at the parameters that are set.

        history: (rows, state...), or one state. Columns are in the model's order.
        inputs: (rows, inputs), at those rows.
        years: for a model with seasons, the time of the last row since 1970.
        """
        about = self._about
        names = list(getattr(history, "columns", about.names))
        if about.names and names != about.names:
            raise ValueError(f"history has the columns {names}, not {about.names}")
        given = _wire.as_floats(history).astype(about.dtype, casting="safe")
        if about.shape not in (given.shape, given.shape[1:]):
            raise ValueError(
                f"history has the shape {given.shape}, but a state has {about.shape}"
            )
        fields = given.reshape(-1, *about.shape)
        states = np.ascontiguousarray(
            fields if about.mask is None else fields[:, about.mask]
        )
        if hasattr(inputs, "columns"):
            inputs = inputs[self.inputs]
        past = np.ascontiguousarray([] if inputs is None else inputs, float)
        wanted = (len(states), len(self.inputs))
        if past.shape != wanted and (past.ndim > 1 or past.size != math.prod(wanted)):
            raise ValueError(f"inputs has the shape {past.shape}, but needs {wanted}")
        status = self._library.OrreryStart(
            *self._both,
            *map(_pointer, (states, past)),
            len(states),
            _pointer(self._parameters),
            ctypes.c_double(years),
        )
        if status:
            raise self._error(status)

    def set_parameter(self, parameter: Values) -> None:
        """Sets the parameters for the steps to come: all in order, or some by name."""
        values = self._parameters.copy()
        if isinstance(parameter, Mapping):
            parameter = dict(zip(self.parameters, values, strict=True)) | dict(
                parameter
            )
        _assign(values, parameter, self.parameters, "parameters")
        if status := self._library.OrrerySetParameters(*self._both, _pointer(values)):
            raise self._error(status)

    def linearize(self, inputs: Values | None = None) -> Linearization:
        """As `Model.linearize`, here. The default inputs are those of the last step."""
        sizes = self._sizes
        n, m = sizes.order, sizes.inputs
        self._inputs[:] = self._run[sizes.inputs_at :][:m]
        if inputs is not None:
            _assign(self._inputs, inputs, self.inputs, "inputs")
        a, b, c = np.empty((n, n)), np.empty((n, m)), np.empty((sizes.outputs, n))
        scratch = np.zeros(2 * sizes.memory)
        self._library.OrreryJacobian(*self._all, *map(_pointer, (scratch, a, b, c)))
        self._library.OrreryRead(*self._both)
        outputs = self._outputs.view(float).copy()
        found = Linearization(
            A=a, B=b, C=c, state=self._run[:n].copy(), outputs=outputs
        )
        return found._with(self._about.labels)

    def _error(self, status: int) -> Exception:
        if status == _TOO_FEW_ROWS:
            rows = self._sizes.fewest_rows
            return ValueError(f"a start of this model needs {rows} consecutive states")
        if status == _NOT_FINITE:
            also = ", and a start needs its `years`" if self._sizes.seasonal else ""
            return ValueError(f"states, inputs and parameters must be finite{also}")
        return FloatingPointError("the run has diverged")


def _assign(values: Array, given: Any, names: list[str], kind: str) -> None:
    """Takes one value for each name. NumPy alone would spread one over them all."""
    named = hasattr(given, "keys")
    if named and set(given.keys()) == set(names):
        given, named = [given[name] for name in names], False
    if named or given is None or (len(names) != 1 and np.size(given) != len(names)):
        listed = ", ".join(names) or "none"
        raise ValueError(f"the {kind} are {given!r:.60}, but the model has {listed}")
    values[:] = given


def describe(metadata: _wire.Message, labels: Labels) -> SimpleNamespace:
    """What a stepper needs to know beside its program."""
    layout, points = metadata.layout, len(labels.points)
    shape, mask = tuple(layout.shape), None
    if layout.masked:
        mask = np.ones(shape, bool)
        mask.flat[list(layout.masked)] = False
    return SimpleNamespace(
        labels=labels,
        dt=(layout.dt or 1.0) * max(1, metadata.lag),
        names=list(layout.names),
        inputs=list(labels.inputs),
        parameters=list(labels.parameters),
        dtype=complex if layout.complex else float,
        shape=shape,
        mask=mask,
        output_shape=(points,) if points else shape,
        output_mask=None if points else mask,
    )
