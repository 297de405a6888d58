"""Chaotic systems that the program does not have built in, and the valid time."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import Mock

import numpy as np
from scipy.integrate import solve_ivp

from bench.cases import Array

ROWS_A_PERIOD = 40
TRAIN = 10_000
STARTS = range(10_500, 15_001, 500)
STEPS = 4000


@dataclass(frozen=True)
class Flow:
    name: str
    states: Array
    lyapunov_rows: float


def integrate(
    rate: Callable[[Array], Array], start: Array, dt: float, rows: int, skip: int = 1000
) -> Array:
    """`rows` states, after a transient of `skip` more."""
    times = dt * np.arange(skip, skip + rows)
    solved = solve_ivp(
        lambda _, x: rate(x),
        (0, times[-1]),
        start,
        "DOP853",
        times,
        rtol=1e-13,
        atol=1e-13,
    )
    return np.ascontiguousarray(solved.y.T)


def dysts_flows(cache: Path, every: int) -> list[Flow]:
    """Every so many of Gilpin's autonomous, bounded flows of up to four variables."""
    # dysts imports this only to write files, and it needs an older pandas.
    sys.modules["gluonts.dataset.arrow"] = Mock()
    import dysts.flows
    from dysts.systems import get_attractor_list

    systems = [
        getattr(dysts.flows, name)()
        for name in get_attractor_list("continuous_no_delay")
    ]
    systems = [
        one
        for one in systems
        if len(one.ic) <= 4 and not one.nonautonomous and not len(one.unbounded_indices)
    ]
    cache.mkdir(parents=True, exist_ok=True)
    flows = []
    for system in systems[every // 2 :: every]:
        dt, file = system.period / ROWS_A_PERIOD, cache / f"dysts-{system.name}.npy"

        def rate(x: Array, of: Callable[[Array, float], Array] = system.rhs) -> Array:
            return np.ravel(of(x, 0))

        if not file.exists():
            np.save(file, integrate(rate, system.ic, dt, STARTS[-1] + STEPS + 1))
        flows.append(
            Flow(
                system.name, np.load(file), 1 / (system.maximum_lyapunov_estimated * dt)
            )
        )
    return flows


def recorded_flows(file: Path) -> list[Flow]:
    with np.load(file) as arrays:
        names = [name for name in arrays if arrays[name].ndim == 2]
        pairs = zip(names, arrays["lyapunov_rows"], strict=True)
        return [Flow(name, arrays[name], rows) for name, rows in pairs]


def valid_steps(forecast: Array, truth: Array, deviations: Array) -> int:
    """Until the RMS over the columns, each over its deviation, reaches 0.3."""
    with np.errstate(all="ignore"):
        errors = np.sqrt(
            np.mean(((forecast - truth[: len(forecast)]) / deviations) ** 2, axis=1)
        )
    return int(np.argmin(np.append(errors < 0.3, False)))


def lorenz96(rows: int) -> Array:
    """40 values, with F = 8 and a step of 0.025."""

    def rate(x: Array) -> Array:
        return (np.roll(x, -1) - np.roll(x, 2)) * np.roll(x, 1) - x + 8

    return integrate(rate, np.random.default_rng(0).normal(8, 1, 40), 0.025, rows)


def kuramoto_sivashinsky(rows: int) -> Array:
    """64 points on a ring of length 22, with a step of 0.25."""
    k = 2 * np.pi / 22 * np.arange(33)

    def rate(u: Array) -> Array:
        spectrum = (k**2 - k**4) * np.fft.rfft(u) - 0.5j * k * np.fft.rfft(u * u)
        return np.fft.irfft(spectrum)

    waves = np.random.default_rng(0).normal(size=33) * (k > 0)
    times = 0.25 * np.arange(400, 400 + rows)
    solved = solve_ivp(
        lambda _, u: rate(u),
        (0, times[-1]),
        np.fft.irfft(waves),
        "LSODA",
        times,
        rtol=1e-10,
        atol=1e-10,
    )
    return np.ascontiguousarray(solved.y.T)
