"""Python values to and from the API's messages, led by their descriptors."""

from collections.abc import Iterable, Iterator, Mapping, MutableSequence
from functools import cache
from importlib import resources
from typing import Any

import numpy as np
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from numpy.typing import ArrayLike

from orrery._record import Array, Record

# The classes are made at run time, so a type checker knows none of their fields.
Message = Any

PART_BYTES = 1 << 20
# By the number of Tensor.Type.
_DTYPES = [np.dtype(code) for code in ("<f8", "<i8", "<c16", "u1")]

_POOL = descriptor_pool.DescriptorPool()
for _file in descriptor_pb2.FileDescriptorSet.FromString(
    resources.files("orrery").joinpath("api.binpb").read_bytes()
).file:
    _POOL.AddSerializedFile(_file.SerializeToString())
SERVICE = _POOL.FindServiceByName("orrery.v1.Orrery")


@cache
def _class_of(kind: str) -> Any:
    descriptor = _POOL.FindMessageTypeByName(f"orrery.v1.{kind}")
    return message_factory.GetMessageClass(descriptor)


@cache
def _is_list(kind: type) -> bool:
    """Remembered, as checking an abstract class is slow beside a small call."""
    return issubclass(kind, MutableSequence)


def new(kind: str, /, **fields: Any) -> Message:
    return fill(_class_of(kind)(), fields)


def fill(message: Message, fields: Mapping[str, Any]) -> Message:
    """Sets the fields that are not None. Errors name the field."""
    known = message.DESCRIPTOR.fields_by_name
    for name, value in fields.items():
        if value is None:
            continue
        if name not in known:
            raise TypeError(f"there is no option '{name}', only {', '.join(known)}")
        try:
            _set(message, known[name], value)
        except (TypeError, ValueError) as error:
            raise type(error)(f"{name} cannot be {value!r:.60}: {error}") from None
    return message


def _set(message: Message, field: Any, value: Any) -> None:
    target = getattr(message, field.name)
    if _is_list(target.__class__):
        target.extend(value if field.message_type else np.ravel(value).tolist())
    elif field.message_type is None:
        plain = value.item() if isinstance(value, np.generic) else value
        setattr(message, field.name, plain)
    elif isinstance(value, type(target)):
        target.CopyFrom(value)
    elif field.message_type.name == "Tensor":
        target.CopyFrom(to_tensor(as_floats(value)))
    else:
        target.SetInParent()
        fill(target, value)


def to_record(message: Message) -> Record:
    """Numbers in a row become an array, and what is unset becomes None."""
    record = Record()
    for field in message.DESCRIPTOR.fields:
        value = getattr(message, field.name)
        if _is_list(value.__class__):
            items = [_to_python(field, item) for item in value]
            numeric = field.type not in (field.TYPE_MESSAGE, field.TYPE_STRING)
            whole = field.type != field.TYPE_DOUBLE
            record[field.name] = (
                np.array(items, int if whole else float) if numeric else items
            )
        elif not field.has_presence or message.HasField(field.name):
            record[field.name] = _to_python(field, value)
        else:
            record[field.name] = None
    return record


def _to_python(field: Any, value: Any) -> Any:
    if field.enum_type is not None:
        return field.enum_type.values_by_number[value].name
    if field.message_type is None:
        return value
    if field.message_type.name == "Tensor":
        data = bytearray(value.data)
        return np.frombuffer(data, _DTYPES[value.type]).reshape(tuple(value.shape))
    return to_record(value)


def to_flat_record(message: Message, oneof: str) -> Record:
    """The fields of the family that is set in `oneof` join the message's own."""
    record = to_record(message)
    for field in message.DESCRIPTOR.oneofs_by_name[oneof].fields:
        record.update(record.pop(field.name) or {})
    return record


def as_floats(values: ArrayLike) -> Array:
    """As float64 or complex128, with NaN where a masked array has no value."""
    array = np.asanyarray(values)
    if array.dtype.kind not in "biufcO":
        raise TypeError(f"the values must be numbers, not {array.dtype}")
    floats = array.astype("<c16" if array.dtype.kind == "c" else "<f8", copy=False)
    return np.asarray(np.ma.filled(floats, np.nan))


def cut(array: Array) -> Iterator[bytes]:
    """The array's bytes in C order, in parts that suit a message."""
    data = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    for begin in range(0, data.size, PART_BYTES):
        yield data[begin : begin + PART_BYTES].tobytes()


def to_tensor(array: Array, *, with_data: bool = True) -> Message:
    if array.dtype not in _DTYPES:
        raise TypeError(f"the API has no arrays of {array.dtype}")
    return _class_of("Tensor")(
        shape=array.shape,
        type=_DTYPES.index(array.dtype),
        data=array.tobytes() if with_data else None,
    )


def to_parts(name: str, array: Array) -> Iterator[Message]:
    yield new("TensorPart", name=name, tensor=to_tensor(array, with_data=False))
    for data in cut(array):
        yield new("TensorPart", tensor=new("Tensor", data=data))


def gather(responses: Iterable[Message]) -> tuple[Record, Message]:
    """A stream's arrays, each joined along its first axis, and its other message."""
    # These grow in place, so that a result is in memory only once.
    buffers: dict[str, bytearray] = {}
    shapes: dict[str, list[int]] = {}
    types: dict[str, int] = {}
    name, other = "", None
    for response in responses:
        if not response.HasField("array"):
            other = getattr(response, response.WhichOneof("content"))
            continue
        tensor = response.array.tensor
        if response.array.name in shapes:
            shapes[response.array.name][0] += tensor.shape[0]
        elif response.array.name:
            shapes[response.array.name] = list(tensor.shape)
            types[response.array.name] = tensor.type
        name = response.array.name or name
        buffers.setdefault(name, bytearray()).extend(tensor.data)
    arrays = Record(
        (name, np.frombuffer(data, _DTYPES[types[name]]).reshape(shapes[name]))
        for name, data in buffers.items()
    )
    return arrays, other


def model_parts(metadata: Message, arrays: Mapping[str, Array]) -> Iterator[Message]:
    """The stream of an import."""
    metadata.bytes = sum(array.nbytes for array in arrays.values())
    yield new("ModelPart", model=metadata)
    for key, array in arrays.items():
        for part in to_parts(key, array):
            yield new("ModelPart", array=part)
