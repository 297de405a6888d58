"""Exported models and derivatives, beside calls of the service."""

import subprocess
import timeit
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from bench import flows, plants
from bench.cases import Array
from bench.harness import ROOT, Bench
from bench.parts.latency import ENVIRONMENT, serving

STEPS = 100


def seconds(call: Callable[[], object]) -> float:
    count, _ = timeit.Timer(call).autorange()
    return min(timeit.repeat(call, number=count, repeat=3)) / count


def time_steps(bench: Bench, model: Any, small: bool) -> float:
    """Returns the seconds of a step from Python."""
    import fmpy

    folder = bench.scratch
    for name in ("m.c", "m.fmu"):
        export = bench.orrery("export", model, "-o", folder / name)
        bench.report(f"seconds to export {name}", export.seconds)
    line = ["cc", "-O2", "-I.", str(ROOT / "bench/step.c"), "m.c", "-lm"]
    subprocess.run(line, cwd=folder, check=True)
    in_c = float(subprocess.check_output(folder / "a.out"))
    bench.report("C: microseconds a step", 1e6 * in_c, at_most=2 if small else None)

    stepper = model.stepper()
    inputs = np.zeros(len(model.inputs)) if model.inputs else None

    def walk() -> None:
        stepper.reset()
        for _ in range(STEPS):
            stepper.step(inputs)

    in_python = seconds(walk) / STEPS
    limit = 10 if small else None
    bench.report("Python: microseconds a step", 1e6 * in_python, at_most=limit)

    unpacked = fmpy.extract(folder / "m.fmu", folder / str(model))
    unit = fmpy.instantiate_fmu(unpacked, fmpy.read_model_description(unpacked))

    def simulate() -> None:
        unit.reset()
        unit.doStep(0, STEPS * stepper.dt)

    bench.report("FMU: microseconds a step", 1e6 * seconds(simulate) / STEPS)
    return in_python


def measure(
    bench: Bench, title: str, states: Array, inputs: Array | None, small: bool
) -> None:
    import orrery

    bench.heading(title)
    with (
        serving(bench) as server,
        orrery.connect(server.grpc, token=ENVIRONMENT["ORRERY_TOKEN"]) as client,
        warnings.catch_warnings(action="ignore"),
    ):
        model = client.fit_auto(states, name="m", inputs=inputs)
        step = time_steps(bench, model, small)
        rows = model.summary.history
        run: dict[str, Any] = {"data": states[-rows:]}
        if inputs is not None:
            run |= {"inputs": inputs[-rows:], "future_inputs": inputs[:STEPS]}
        call = seconds(lambda: model.forecast(steps=1, **run))
        bench.report("times faster than a one-step forecast", call / step)
        linearize = seconds(lambda: model.linearize(**run))
        bench.report("milliseconds to linearize", 1e3 * linearize)
        weights = np.ones_like(states[:STEPS])
        gradient = seconds(lambda: model.gradient(weights=weights, **run))
        bench.report(f"milliseconds for the gradient of {STEPS} steps", 1e3 * gradient)
        causes = sum(values.size for values in run.values())
        differences = (1 + causes) * seconds(lambda: model.forecast(steps=STEPS, **run))
        bench.report(
            "times faster than differences of forecasts", differences / gradient
        )


def plant(bench: Bench) -> None:
    u = np.random.default_rng(0).uniform(0.3, 1, 100).repeat(20)
    level = np.full(len(u), 0.5)
    for j in range(1, len(u)):
        level[j] = level[j - 1] + 0.1 * (u[j] - level[j - 1] ** 0.5)
    measure(bench, "A tank with a valve", level, u, small=True)


def lorenz(bench: Bench) -> None:
    file = bench.scratch / "lorenz.npy"
    bench.orrery("simulate", "lorenz63", "--steps", 10_000, "-o", file)
    measure(bench, "Lorenz-63, as built in", np.load(file), None, small=True)
    finer = plants.lorenz(28, 5000)
    measure(bench, "Lorenz-63, which is fitted with substeps", finer, None, small=False)


def flame(bench: Bench) -> None:
    states = flows.kuramoto_sivashinsky(4000)
    measure(bench, "1-D Kuramoto-Sivashinsky", states, None, small=False)


def run(bench: Bench) -> None:
    bench.install("fmpy", str(ROOT / "client/python"))
    bench.run_cases(
        {case.__name__: partial(case, bench) for case in (plant, lorenz, flame)}
    )
