"""Systems with inputs or parameters: measured benchmarks, and simulated ones."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import signal
from scipy.io import loadmat
from scipy.linalg import expm

from bench.cases import Array
from bench.flows import integrate

# The first rows of a test may set the state.
WARM_UP = 50


@dataclass(frozen=True)
class Record:
    inputs: Array  # (rows, inputs)
    outputs: Array  # (rows, outputs), as measured
    truth: Array  # The same without noise, where that is known.


@dataclass(frozen=True)
class Plant:
    name: str
    training: Record
    tests: dict[str, Record]
    # What an RMS error is multiplied by; None to divide it by the truth's spread.
    unit: tuple[str, float] | None = None

    def error(self, test: str, run: Array) -> float:
        truth = self.tests[test].truth[WARM_UP:]
        if run.shape != truth.shape or not np.isfinite(run).all():
            return float("inf")
        scale = self.unit[1] if self.unit else 1 / np.sqrt(truth.var(axis=0).mean())
        return float(scale * np.sqrt(np.mean((run - truth) ** 2)))


def _measured(inputs: Array, outputs: Array, first: int, last: int) -> Record:
    u, y = (x.reshape(-1, 1)[first:last] for x in (inputs, outputs))
    return Record(u, y, y)


def silverbox(file: Path) -> Plant:
    u, y = (loadmat(file)[name] for name in ("V1", "V2"))
    tests = {
        "multisine": _measured(u, y, 105_712, 127_400),
        "arrow": _measured(u, y, 100, 40_575),
    }
    return Plant("Silverbox", _measured(u, y, 40_650, 105_712), tests, ("mV", 1000))


def wiener_hammerstein(file: Path) -> Plant:
    u, y = np.loadtxt(file, delimiter=",", skiprows=1, usecols=(0, 1)).T
    tests = {"test": _measured(u, y, 105_200, 184_000)}
    training = _measured(u, y, 5200, 105_200)
    return Plant("Wiener-Hammerstein", training, tests, ("mV", 1000))


def cascaded_tanks(file: Path) -> Plant:
    u, v, y, z = np.loadtxt(file, delimiter=",", skiprows=1, usecols=range(4)).T
    tests = {"test": _measured(v, z, 0, len(v))}
    return Plant("Cascaded tanks", _measured(u, y, 0, len(u)), tests, ("V", 1))


def _steps(random: np.random.Generator, rows: int, hold: int, count: int = 1) -> Array:
    levels = random.uniform(-1, 1, (rows // hold + 1, count))
    return np.repeat(levels, hold, axis=0)[:rows]


def _smooth(random: np.random.Generator, rows: int, band: float) -> Array:
    noise = signal.lfilter(*signal.butter(2, band), random.normal(size=rows))
    return np.asarray(noise / noise.std()).reshape(-1, 1)


def _held(
    rate: Callable[[Array, Array], Array], x: Array, u: Array, dt: float
) -> Array:
    """By RK4, with each row's input held over the step after it."""
    states, h = np.empty((len(u), len(x))), dt / 4
    for row, held in enumerate(u):
        states[row] = x
        for _ in range(4):
            a = rate(x, held)
            b = rate(x + h / 2 * a, held)
            c = rate(x + h / 2 * b, held)
            x = x + h / 6 * (a + 2 * b + 2 * c + rate(x + h * c, held))
    return states


def _heat(u: Array) -> Array:
    """A rod of 100 points, with one end at the input and the other at 0."""
    laplacian = np.eye(100, k=1) + np.eye(100, k=-1) - 2 * np.eye(100)
    step = expm(5 * laplacian)
    gain = np.linalg.solve(laplacian, step - np.eye(100))[:, 0]
    states = np.zeros((len(u), 100))
    for row in range(1, len(u)):
        states[row] = step @ states[row - 1] + gain * u[row, 0]
    return states


def _filtered(numerator: list[float], denominator: list[float], u: Array) -> Array:
    return np.asarray(signal.lfilter(numerator, denominator, u, axis=0))


def _two_by_two(u: Array) -> Array:
    slow = _filtered([0, 0.05], [1, -0.95], u[:, :1])
    ringing = _filtered([0] * 7 + [0.1], [1, -1.7, 0.85], u[:, 1:])
    return np.hstack([slow + 0.4 * ringing, ringing - 0.5 * slow])


def _saturating(u: Array) -> Array:
    inner = _filtered([0, 0.2, 0.1], [1, -1.3, 0.6], u)
    return _filtered([0.2], [1, -0.8], np.tanh(1.5 * inner + 0.3))


def _pendulum(u: Array) -> Array:
    def rate(x: Array, torque: Array) -> Array:
        return np.array([x[1], 0.3 * torque[0] - np.sin(x[0]) - 0.4 * x[1]])

    return _held(rate, np.zeros(2), u, 0.2)


def _reactor(u: Array) -> Array:
    """The concentration of the middle product in a van de Vusse reactor."""

    def rate(x: Array, feed: Array) -> Array:
        flow = 0.6 + 0.5 * feed[0]
        first = flow * (10 - x[0]) - 5 / 6 * x[0] - x[0] ** 2 / 6
        return np.array([first, 5 / 6 * x[0] - (5 / 3 + flow) * x[1]])

    return _held(rate, np.array([3.0, 1.1]), u, 0.1)[:, 1:]


Drive = Callable[[np.random.Generator, int], Array]
# Each plant's response, its input, its training rows and its share of noise.
_SIMULATED: dict[str, tuple[Callable[[Array], Array], Drive, int, float]] = {
    "heat": (_heat, lambda r, n: _steps(r, n, 10), 1000, 0),
    "noisy-heat": (_heat, lambda r, n: _steps(r, n, 10), 1000, 0.02),
    "integrator": (
        lambda u: _filtered([0, 0.02], [1, -1.8, 0.8], u),
        lambda r, n: _steps(r, n, 8),
        3000,
        0.01,
    ),
    "dead-time": (
        lambda u: _filtered([0] * 35 + [0.03, 0.02], [1, -1.6, 0.65], u),
        lambda r, n: _steps(r, n, 15),
        3000,
        0.02,
    ),
    "two-by-two": (_two_by_two, lambda r, n: _steps(r, n, 6, 2), 3000, 0.1),
    "saturating": (_saturating, lambda r, n: _smooth(r, n, 0.2), 5000, 0.02),
    "pendulum": (_pendulum, lambda r, n: _smooth(r, n, 0.1), 4000, 0),
    "reactor": (_reactor, lambda r, n: _steps(r, n, 25), 2000, 0.02),
}


def simulated(seed: int = 0) -> Iterator[Plant]:
    for name, (respond, drive, rows, noise) in _SIMULATED.items():
        random = np.random.default_rng(seed)
        records = []
        for count in (rows, 1000):
            inputs = drive(random, count)
            truth = respond(inputs)
            outputs = random.normal(truth, noise * truth.std())
            records.append(Record(inputs, outputs, truth))
        yield Plant(name, records[0], {"a new input": records[1]})


def lorenz(rho: float, rows: int, dt: float = 0.01) -> Array:
    def rate(x: Array) -> Array:
        return np.array(
            [
                10 * (x[1] - x[0]),
                x[0] * (rho - x[2]) - x[1],
                x[0] * x[1] - 8 / 3 * x[2],
            ]
        )

    return integrate(rate, np.ones(3), dt, rows, 2000)


def burgers(viscosity: float) -> Array:
    """150 rows of dt 0.02, at 256 points."""
    x = np.linspace(0, 2 * np.pi, 256, endpoint=False)
    k = np.arange(129)

    def rate(u: Array) -> Array:
        spectrum = -viscosity * k**2 * np.fft.rfft(u) - 0.5j * k * np.fft.rfft(u * u)
        return np.fft.irfft(spectrum)

    return integrate(rate, 0.5 + np.exp(2 * (np.cos(x - 2) - 1)), 0.02, 150, 0)
