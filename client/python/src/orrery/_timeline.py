"""The step and the gaps in a recording's times."""

import math
from itertools import pairwise

import numpy as np

from orrery._recording import Recording
from orrery._results import Array, warn

_EVEN_SHARE = 0.1  # A step may be this far from the mean, as months are.
_GAP_STEPS = 1.5  # A longer step than this many is a gap.


def settle(recording: Recording, dt: float | None, *, in_order: bool) -> None:
    """Sets the recording's dt and stretches.

    Uneven times are an error if the rows are read `in_order`, and no dt is given.
    """
    if recording.times is not None and len(recording.times) > 1:
        try:
            step, starts = _find_step(recording.times)
        except ValueError:
            if in_order and dt is None:
                raise
        else:
            recording.dt = None if recording.times_count_rows else step
            bounds = [0, *starts, len(recording.times)]
            recording.stretches = [range(*pair) for pair in pairwise(bounds)]
            if starts and in_order:
                warn(
                    f"the times have gaps, the first before row {starts[0]}, so the "
                    f"data counts as {len(starts) + 1} trajectories"
                )
    if dt is None:
        return
    if recording.dt is not None and not math.isclose(dt, recording.dt, rel_tol=0.01):
        own = f"{recording.dt:g} {recording.time_unit}".strip()
        warn(f"dt = {dt:g} is used, though the data's own step is {own}")
        recording.time_unit = ""
    recording.dt = dt


def _find_step(times: Array) -> tuple[float, list[int]]:
    """Returns dt, and the rows that follow a gap."""
    steps = np.diff(times.astype(float))
    _refuse(~(steps > 0), "is missing, or not after the one before. Sort the rows")
    gaps = steps > _GAP_STEPS * np.quantile(steps, 0.5, method="lower")
    dt = steps[~gaps].mean()
    uneven = ~gaps & (abs(steps - dt) > _EVEN_SHARE * dt)
    if gaps.sum() > max(1, len(steps) / 3):
        uneven |= gaps
    _refuse(uneven, f"breaks the usual step of {dt:g}. Resample the data")
    digits = 6 if times.dtype == np.float32 else 12  # The rest is round-off.
    return float(f"{dt:.{digits}g}"), (np.flatnonzero(gaps) + 1).tolist()


def _refuse(faulty_steps: Array, fault: str) -> None:
    if faulty_steps.any():
        raise ValueError(
            f"the time of row {faulty_steps.argmax() + 1} {fault}, "
            "or pass dt to take the rows as evenly spaced"
        )
