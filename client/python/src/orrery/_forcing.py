"""Inputs and parameters, as the fields of requests."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from orrery import _recording, _wire
from orrery._upload import Data, Uploads
from orrery._wire import Message

# For a fit: a value for each trajectory, or such values by name, as in a frame.
Parameters = ArrayLike | Mapping[str, ArrayLike]
# For a run: the value, or the values by name.
Parameter = float | Mapping[str, float]


def add_to_fit(
    request: Message,
    uploads: Uploads,
    inputs: Sequence[str | int] | Data | None,
    inputs_from: Data | None,
    parameters: Parameters | None,
) -> None:
    """`inputs` are columns if they are names or indices, and else the values."""
    if parameters is not None:
        for name, values in _by_name(parameters):
            _wire.fill(request.parameters.add(), {"name": name, "values": values})
    listed = inputs if isinstance(inputs, list | tuple) else [inputs]
    if all(isinstance(column, str | int | np.integer) for column in listed):
        request.inputs.extend(map(str, listed))
    elif inputs is not None:
        request.input_datasets.extend(_share(uploads, inputs))
    if inputs_from is not None:
        request.input_datasets.extend(_share(uploads, inputs_from))


def take_from_run(fields: dict[str, Any]) -> dict[str, Any]:
    """Of a run's fields, removes and returns those for `add_to_run`."""
    names = ("inputs", "inputs_from", "future_inputs", "parameter")
    return {name: fields.pop(name) for name in names if fields.get(name) is not None}


def add_to_run(request: Message, uploads: Uploads, forcing: dict[str, Any]) -> None:
    for name, given in forcing.items():
        if name == "parameter":
            for key, value in _by_name(given):
                _wire.fill(request.parameters.add(), {"name": key, "value": value})
            continue
        kind = "future_input" if name == "future_inputs" else "input"
        add_table(request, uploads, kind, given)


def add_table(request: Message, uploads: Uploads, kind: str, given: Any) -> None:
    """Sets the field `{kind}s` to a small array, and otherwise `{kind}_datasets`."""
    if isinstance(given, np.ndarray) and given.nbytes <= _wire.PART_BYTES:
        _wire.fill(request, {f"{kind}s": given})
    else:
        _wire.fill(
            request,
            {f"{kind}_datasets": _share(uploads, given, alongside=kind == "input")},
        )


def _by_name(given: Any) -> list[tuple[str, Any]]:
    # A series of values for each trajectory has numbers for its keys.
    if hasattr(given, "keys") and all(isinstance(key, str) for key, _ in given.items()):
        return list(given.items())
    if np.ndim(given) == 2:
        return [(f"p{j}", column) for j, column in enumerate(np.transpose(given))]
    return [("", given)]


def _share(uploads: Uploads, data: Any, *, alongside: bool = True) -> list[str]:
    return uploads.stored_names(data, alongside=alongside) or uploads.send(
        _recording.read(data, None, times=None)
    )
