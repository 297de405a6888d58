"""The plain form of a result, and how one is warned of or saved."""

import inspect
import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]

# A server's own settings stay flags, as only its operator can pass them.
_FLAG = re.compile(
    r"(?<![\w'/-])--(?!max-(?!norm)|mesh|store|server)([a-z]+(?:-[a-z]+)*)"
)


class OrreryWarning(UserWarning):
    """A result stands, but something about it needs a look."""


def with_keywords(message: str) -> str:
    """Spells the command line's flags as Python does: --time-axis as time_axis=."""
    return _FLAG.sub(lambda flag: flag[1].replace("-", "_") + "=", message)


def warn(*messages: str) -> None:
    """Warns at the caller's line, however deep in this package the cause lies."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    for message in messages:
        warnings.warn(with_keywords(message), OrreryWarning, stacklevel=level)


class Record(dict[str, Any]):
    """A dict whose keys are attributes too, like scikit-learn's Bunch."""

    def __getattr__(self, key: str) -> Any:
        if key not in self:
            raise AttributeError(f"there is no '{key}', only {', '.join(self)}")
        return self[key]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Gives a file to write, which takes the place of `path` if all goes well."""
    with TemporaryDirectory(dir=Path(path).parent) as folder:
        draft = Path(folder, "draft")
        yield draft
        draft.replace(path)
