"""A small recording, and the options of a fit, for every kind of model that exports."""

import functools
import tempfile
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy.integrate import solve_ivp
from support import wave


@dataclass
class Kind:
    family: str
    record: Any  # Gives the states, and for a plant its inputs too.
    options: dict = field(default_factory=dict)
    sign: tuple = ()  # The arrays that show a fit to be of this kind.
    alter: Any = None  # Makes the model into one that no option asks for.


def noisy(values, share):
    return np.random.default_rng(0).normal(values, share * values.std())


def solve(rate, start, rows, dt):
    times = dt * np.arange(rows)
    return solve_ivp(rate, times[[0, -1]], start, t_eval=times, rtol=1e-8).y.T


@functools.cache
def lorenz(rho=28.0, rows=1500):
    def rate(_, x):
        return 10 * (x[1] - x[0]), x[0] * (rho - x[2]) - x[1], x[0] * x[1] - 2.7 * x[2]

    return solve(rate, [-6, -7, 24], rows, 0.02)


@functools.cache
def ring(points=20):
    """Lorenz-96."""

    def rate(_, x):
        return (np.roll(x, -1) - np.roll(x, 2)) * np.roll(x, 1) - x + 8

    return solve(rate, 8 * np.cos(np.arange(points) ** 2), 900, 0.02)[100:]


@functools.cache
def burgers(*shape):
    """On a periodic grid, with a drift and a reaction."""
    k = np.meshgrid(*(1j * np.fft.fftfreq(n, 1 / n) for n in shape), indexing="ij")

    def along(symbol, u):
        return np.fft.ifftn(symbol * np.fft.fftn(u)).real

    def rate(_, flat):
        u = flat.reshape(shape)
        spread = along(0.05 * sum(one**2 for one in k) + 0.3 * k[-1], u)
        return (spread - u * along(k[0], u) + 0.3 * u - 0.1 * u**3).ravel()

    smooth = np.exp(0.4 * sum(one**2 for one in k))
    start = along(smooth, np.random.default_rng(1).normal(size=shape))
    return solve(rate, start.ravel() / start.std(), 200, 0.02).reshape(-1, *shape)


def masked():
    fields = noisy(wave(300), 0.01)
    fields[:, 1, 2] = np.nan
    return fields


def turning():
    steps = np.arange(400)
    angle = (40 * steps + 20 * np.sin(0.3 * steps)) % 360
    return pd.DataFrame({"heading": angle, "speed": 900 + 50 * np.cos(0.3 * steps)})


def dated(frequency, period):
    steps = np.arange(600)
    cycle = np.sin(2 * np.pi * steps / period) + 0.002 * steps
    values = noisy(np.column_stack([cycle + np.sin(steps), 30 * cycle**2]), 0.01)
    dates = pd.date_range("1975-03-01", periods=len(steps), freq=frequency)
    return pd.DataFrame(values, dates, ["heat", "load"])


def pendulum(noise=0.0, columns=slice(None)):
    u = np.random.default_rng(0).uniform(-1, 1, (80, 2)).repeat(8, axis=0)
    x = np.zeros((len(u), 2))
    for j in range(1, len(u)):
        angle, speed = x[j - 1]
        speed += 0.2 * (u[j, 0] + 0.3 * u[j - 1, 1] - np.sin(angle) - 0.5 * speed)
        x[j] = angle + 0.2 * speed, speed
    return noisy(x[:, columns], noise), u


def adding(**arrays):
    def alter(client, model):
        with tempfile.TemporaryDirectory() as folder:
            model.export(path := f"{folder}/model.npz")
            np.savez(path, **dict(np.load(path)) | arrays)
            return client.import_model("altered", path)

    return alter


# So tight that it scales back most steps.
GUARD = adding(guard=np.full((2, 3), 0.2))
FILTER = adding(
    start_mean=np.zeros(3),
    start_covariance=0.01 * np.eye(3),
    start_process=1e-4 * np.eye(3),
    start_noise=[0.01],
)


def attached(_, model):
    random = np.random.default_rng(0)
    b, a, quadratic = (random.normal(size=(2, *[3] * n)) for n in (1, 2, 3))
    return model.attach(b=b, A=a, B=0.1 * quadratic, L=a / 2, substeps=3)


def atlas(record, *sign, alter=None, **options):
    return Kind("atlas", record, {"clusters": 1, "effort": 0.2} | options, sign, alter)


def koopman(record, *sign, **options):
    return Kind("koopman", record, options, sign)


def lifted(features, **options):
    fixed = {"features": features, "delays": 1, "rank": 4, "lag": 1}
    return koopman(lambda: lorenz()[:400], **fixed | options)


FLAT = {"rank": 3, "delays": 1, "denoise": False}
RHOS = (26.0, 28.0, 30.0, 33.0)
KINDS = {
    "linear charts": atlas(lorenz, "step_linear", clusters=6, rank=2, degree=1),
    "quadratic charts": atlas(lorenz, "step_quadratic", clusters=3, degree=2, **FLAT),
    "curved charts": atlas(lorenz, clusters=4, rank=2, degree=1, curved=True),
    "weighted charts": atlas(lorenz, clusters=3, rank=2, degree=1, weights=[1, 2, 4]),
    "charts with delays": atlas(
        lorenz, "feature_inputs", clusters=3, rank=2, degree=2, delays=3
    ),
    "guarded": atlas(lorenz, "guard", alter=GUARD, clusters=2, degree=2, **FLAT),
    "equation": atlas(
        lorenz,
        "B",
        alter=attached,
        clusters=2,
        rank=3,
        dt=0.02,
        dynamics="none",
        effort=None,
    ),
    "cubic": atlas(lorenz, "feature_inputs", form="polynomial", degree=3, **FLAT),
    "tanh": atlas(lorenz, "feature_layer", form="tanh", units=20, **FLAT),
    "continuous": atlas(lorenz, "substeps", form="continuous", degree=2, **FLAT),
    "filtered": atlas(
        lambda: noisy(lorenz(), 0.02), "filter_noise", form="continuous", denoise=True
    ),
    "triads": atlas(ring, "triad_coefficients", form="triads", periodic_axes=[0]),
    "nudged": atlas(
        lambda: noisy(ring(), 0.01), "filter_noise", form="triads", denoise=True
    ),
    "smooth 1-d": atlas(lambda: burgers(32), "smooth_terms", form="smooth"),
    "smooth 2-d": atlas(lambda: burgers(12, 10), "smooth_terms", form="smooth"),
    "smooth 3-d": atlas(lambda: burgers(6, 5, 8), "smooth_terms", form="smooth"),
    "masked": atlas(masked, rank=2, degree=1),
    "angles": atlas(turning, "angle_values", rank=3, degree=2, angles=["heading"]),
    "dmd": koopman(lambda: wave(300), rank=2, delays=1),
    "complex": koopman(lambda: wave(300) + 1j * wave(300, first=4), rank=2, delays=1),
    "spaced delays": koopman(lorenz, rank=6, delays=3, delay_spacing=2, lag=2),
    "pod": koopman(ring, rank=5, delays=2, pod_rank=4),
    "optimized": koopman(
        lambda: noisy(wave(400, (2,)), 0.1), "responses", estimator="optimized", rank=2
    ),
    "autoregression": koopman(
        lambda: noisy(lorenz()[::5, 0], 0.3), "column_coefficients"
    ),
    "chebyshev": lifted("chebyshev:4"),
    "polynomial": lifted("polynomial:3"),
    "fourier": lifted("fourier:2"),
    "rbf": lifted("rbf:20"),
    "kernel": lifted("kernel"),
    "nystroem": lifted("nystroem:30"),
    "neural": lifted("neural:4", epochs=1, layers=[8, 8]),
    "periodic neural": lifted("neural:4", epochs=1, layers=[8], periodic=True),
    "hourly": koopman(lambda: dated("h", 24), seasons="cycle+trend", delays=3, rank=4),
    "monthly": atlas(lambda: dated("MS", 12), seasons="cycle", degree=1, delays=2),
    "plant": koopman(pendulum, delays=1, latent=0),
    "lifted plant": koopman(
        pendulum, "lift_window", features="rbf:6", delays=1, latent=0
    ),
    "plant in charts": atlas(
        pendulum, "map_centroids", clusters=3, degree=1, delays=1, latent=0
    ),
    "tanh plant": atlas(lambda: pendulum(0.02), "map_layer", form="tanh", units=4),
    "latent plant": koopman(lambda: pendulum(0.02, 0), "start_covariance", latent=1),
    "latent tanh plant": atlas(
        lambda: pendulum(0.02, 0),
        "start_covariance",
        "map_layer",
        latent=1,
        form="tanh",
        units=3,
    ),
    "noisy plant with delays": koopman(
        lambda: pendulum(0.1, 0), delays=3, input_delays=3
    ),
    "parametric": atlas(
        lambda: [noisy(lorenz(rho, 400), 0.005) for rho in RHOS],
        alter=FILTER,
        form="continuous",
        degree=2,
        parameters={"rho": RHOS},
    ),
}
