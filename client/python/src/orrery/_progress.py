"""The bar that long calls show."""

import sys
from contextlib import AbstractContextManager

from tqdm import tqdm


class ProgressBar(AbstractContextManager["ProgressBar"]):
    """Appears on standard error after half a second, and is gone at the end.

    If `shown` is None, it shows only on a terminal and in a notebook.
    """

    def __init__(self, shown: bool | None) -> None:
        if shown is None and "ipykernel" in sys.modules:
            shown = True
        self._bar = tqdm(
            total=1.0,
            bar_format="{desc} {percentage:3.0f}%|{bar}| {elapsed}",
            delay=0.5,
            miniters=0,
            leave=False,
            disable=None if shown is None else not shown,
        )

    def show(self, stage: str, fraction: float) -> None:
        self._bar.set_description_str(stage, refresh=False)
        self._bar.n = fraction
        self._bar.update(0)

    def __exit__(self, *error: object) -> None:
        self._bar.close()
