"""A model's derivatives, and its runs in this process."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from orrery import _forcing, _stepper
from orrery._forcing import Parameter
from orrery._program import Reading
from orrery._record import Array, warn
from orrery._requests import Requests, request_fields
from orrery._results import (
    Gradient,
    Linearization,
)
from orrery._stepper import Stepper
from orrery._upload import Data, Uploads


class Derivatives(Requests):
    """The part of `Model` that uses its lowered form."""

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

    def _program(
        self, fields: dict[str, Any], data: Data | None, dt: float | None
    ) -> Iterator[bytes]:
        with self._request("ExportProgramRequest", fields, data, dt) as (request, _):
            request.model = str(self)
            with closing(self._connection.read("ExportProgram", request)) as responses:
                for response in responses:
                    warn(*response.summary.warnings)
                    yield response.data
