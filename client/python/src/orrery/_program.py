"""The `orrery` program, which serves for `local` and reads and writes files."""

import importlib.util
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

from orrery._record import Record, warn, with_keywords

FilePath = str | os.PathLike[str]


class Reading(TypedDict, total=False):
    """How files are read. `orrery.inspect` explains each keyword."""

    rows: str | slice
    columns: Sequence[str | int]
    var: str | Sequence[str]
    time_axis: int
    time: str | int
    runs: str | int
    missing: str
    missing_value: float
    resample: float
    series: bool
    separate: bool
    selection: Mapping[str, Any]


def take_reading(fields: dict[str, Any], dt: float | None) -> dict[str, Any]:
    """Removes the keywords of `Reading` from `fields`, and returns them with dt."""
    reading = {name: fields.pop(name, None) for name in Reading.__annotations__}
    reading |= {"dt": dt, **(reading.pop("selection") or {})}
    if isinstance(rows := reading["rows"], slice):
        parts = (rows.start, rows.stop, rows.step)
        reading["rows"] = ":".join("" if part is None else str(part) for part in parts)
    return {name: value for name, value in reading.items() if value is not None}


def only_reading(options: Reading, dt: float | None) -> dict[str, Any]:
    """The same, for a call that has no other keywords."""
    if unknown := options.keys() - Reading.__annotations__.keys():
        raise TypeError(f"there is no option '{min(unknown)}'")
    return take_reading(dict(options), dt)


def find(program: FilePath | None = None) -> list[str]:
    """The words that start it."""
    wanted = program or os.environ.get("ORRERY_PROGRAM")
    bundled = None if wanted else importlib.util.find_spec("orrery_program")
    if bundled and bundled.origin:
        return [sys.executable, "-IS", bundled.origin]
    wanted = os.fspath(wanted or "orrery")
    found = shutil.which(os.path.expanduser(wanted))  # noqa: PTH111 (Path drops "./")
    if found is None:
        raise FileNotFoundError(
            f"the program '{wanted}' was not found. Install the wheel that carries it, "
            "or build it with ./run build and put it on PATH, or name it in "
            "ORRERY_PROGRAM or with program="
        )
    return [found]


def own_environment() -> dict[str, str]:
    """Without the settings that are meant for a shared server, or for its clients."""
    return {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("ORRERY_")
        or name.startswith(("ORRERY_MAX_", "ORRERY_THREADS"))
    }


def path_word(path: FilePath) -> str:
    text = os.path.expanduser(path)  # noqa: PTH111
    return f"./{text}" if text.startswith(("-", "dataset:")) else text


def run(
    words: Sequence[str],
    options: Mapping[str, Any],
    settings: Mapping[str, str] | None = None,
    program: FilePath | None = None,
) -> Record:
    """Runs a command with `options` as its flags, and returns its JSON."""
    line = [*find(program), *words, "--json"]
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        if value is True:
            line.append(flag)
        elif isinstance(value, str | os.PathLike):
            line.append(f"{flag}={os.fspath(value)}")
        elif value is not None and value is not False:
            items = value if hasattr(value, "__len__") else [value]
            line.append(f"{flag}={','.join(map(str, items))}")
    done = subprocess.run(
        line,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        env={**own_environment(), **(settings or {})},
        check=False,
    )
    if done.returncode != 0:
        message = done.stderr.decode(errors="replace").strip().removeprefix("orrery: ")
        failure = ValueError if done.returncode == 2 else RuntimeError
        raise failure(with_keywords(message))
    result: Record = json.loads(done.stdout, object_hook=Record)
    warn(*result.pop("warnings", []))
    return result
