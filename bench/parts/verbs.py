"""Every verb with no options, through each interface, beside plain NumPy.

A verb's ratio is its time over NumPy's, and the worst are listed last. A fit is set
beside one thin SVD, and `evaluate` beside a quarter of one. The other verbs are set
beside the products that a basis of the model's rank needs, with the same reading and
writing of files as the interface has.
"""

import http.client
import json
import time
import warnings
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bench.cases import Array
from bench.harness import ROOT, Bench
from bench.parts.latency import TOKEN, serving

FAMILIES = ("atlas", "cnm", "koopman", "auto")
MEMBERS = 8
# Larger results are for gRPC, as REST sends them as text.
MOST_JSON_VALUES = 1 << 21
# A call that is quicker than this is repeated, and its least time counts.
REPEAT_SECONDS = 1.0


def six_waves(rows: int, cols: int, noise: float) -> Array:
    random = np.random.default_rng(0)
    phases = np.outer(np.arange(rows), random.uniform(0.02, 0.5, 6))
    places = np.outer(np.arange(1, 7), np.linspace(0, 2 * np.pi, cols, endpoint=False))
    amounts = np.hstack([np.sin(phases), np.cos(phases)])
    waves: Array = amounts @ np.vstack([np.cos(places), np.sin(places)])
    return waves + noise * random.normal(size=waves.shape) if noise else waves


def seconds_of(call: Callable[[], object]) -> float:
    times: list[float] = []
    while sum(times) < REPEAT_SECONDS and len(times) < 200:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


@dataclass
class Plain:
    """The verbs in NumPy, for a linear model on one basis."""

    basis: Array  # (r, N)
    mean: Array  # (N)

    def project(self, states: Array) -> Array:
        centered = states - self.mean
        coordinates: Array = centered @ self.basis.T
        np.linalg.norm(centered - coordinates @ self.basis, axis=1)
        return coordinates

    def reconstruct(self, coordinates: Array) -> Array:
        states: Array = coordinates @ self.basis + self.mean
        return states

    def run(self, members: int, steps: int) -> Array:
        rank = len(self.basis)
        step, path = np.eye(rank), np.ones((steps + 1, members, rank))
        for j in range(steps):
            path[j + 1] = path[j] @ step
        return self.reconstruct(path[1:].reshape(-1, rank))


@dataclass
class Trial:
    bench: Bench
    case: str
    states: Array
    ratios: list[tuple[float, str]]
    file: Path = field(init=False)

    def __post_init__(self) -> None:
        self.file = self.bench.scratch / "states.npy"
        np.save(self.file, self.states)

    def compare(self, name: str, call: Callable[[], object], plain: float) -> None:
        seconds = seconds_of(call)
        self.bench.report(f"{name} ({seconds:.3g} s)", seconds / plain)
        self.ratios.append((seconds / plain, f"{self.case}: {name}"))

    def fits(self) -> float:
        svd = seconds_of(lambda: np.linalg.svd(self.states, full_matrices=False))
        self.bench.report("seconds for one SVD", svd)
        for family in FAMILIES:
            fit = partial(self.bench.orrery, "fit", family, family, self.file)
            self.compare(f"fit {family}", fit, svd * (2 if family == "auto" else 1))
        return svd

    def verbs(self, model: Any, address: str, svd: float) -> None:
        states, name = self.states, model.name
        rank = model.summary.get("rank") or model.summary.clusters
        plain = Plain(states[:rank].copy(), states.mean(axis=0))
        steps = min(len(states), max(10, (1 << 24) // states.shape[1]))
        start = states[-max(1, model.summary.history) :]
        short = steps // MEMBERS
        out = self.bench.scratch / "out.npy"
        # For each: NumPy's way, the command's words, and Python's call.
        ways: dict[str, tuple[Callable[[], Array], list[object], Callable[[], Any]]] = {
            "project": (
                lambda: plain.project(states),
                [self.file, "-o", out.with_suffix(".npz")],
                lambda: model.project(states),
            ),
            "forecast": (
                lambda: plain.run(1, steps),
                [self.file, "--steps", steps, "-o", out],
                lambda: model.forecast(start, steps),
            ),
            "propagate": (
                lambda: plain.run(MEMBERS, short),
                [self.file, "--members", MEMBERS, "--steps", short, "-o", out],
                lambda: model.propagate(start, short, members=MEMBERS),
            ),
        }
        if model.family == "atlas":
            found = model.project(states[:steps])
            reduced = self.bench.scratch / "reduced.npz"
            np.savez(reduced, cluster=found.cluster, coordinates=found.coordinates)
            ways["reconstruct"] = (
                lambda: plain.reconstruct(np.ones((steps, rank))),
                [reduced, "-o", out],
                lambda: model.reconstruct(found.cluster, found.coordinates),
            )
        token = self.bench.scratch / "token"
        token.write_text(TOKEN)
        for verb, (numpy_way, words, call) in ways.items():
            saved = seconds_of(lambda way=numpy_way: np.save(out, way()))  # type: ignore[misc]
            command = partial(self.bench.orrery, verb, name, *words)
            self.compare(f"{name} {verb}, command", command, saved)
            remote = partial(command, "--server", address, "--token-file", token)
            self.compare(f"{name} {verb}, gRPC", remote, saved)
            self.compare(f"{name} {verb}, Python", call, seconds_of(numpy_way))
        command = partial(self.bench.orrery, "evaluate", name, "--on", self.file)
        self.compare(f"{name} evaluate, command", command, svd / 4)
        self.compare(
            f"{name} evaluate, Python", lambda: model.evaluate(states), svd / 4
        )

    def rest(self, model: Any, address: str, svd: float) -> None:
        """From a stored data set. NumPy's results are written as JSON too."""
        rank = model.summary.get("rank") or model.summary.clusters
        plain = Plain(self.states[:rank].copy(), self.states.mean(axis=0))
        steps = max(1, MOST_JSON_VALUES // (MEMBERS * self.states.shape[1]))
        rows = min(len(self.states), MOST_JSON_VALUES // (8 * rank))
        ways: dict[str, tuple[dict[str, Any], Callable[[], Array] | None]] = {
            "project": (
                {"selection": {"rows": f":{rows}"}},
                lambda: plain.project(self.states[:rows]),
            ),
            "forecast": ({"steps": steps}, lambda: plain.run(1, steps)),
            "propagate": (
                {"steps": steps, "members": MEMBERS},
                lambda: plain.run(MEMBERS, steps),
            ),
            "evaluate": ({}, None),
        }
        with closing(http.client.HTTPConnection(address)) as connection:

            def post(verb: str, fields: dict[str, Any]) -> None:
                body = json.dumps({"datasets": [self.case], **fields})
                headers = {"Authorization": f"Bearer {TOKEN}"}
                connection.request("POST", f"/v1/models/{model}:{verb}", body, headers)
                reply = connection.getresponse()
                text = reply.read()
                if reply.status != http.client.OK:
                    raise RuntimeError(text)

            for verb, (fields, way) in ways.items():
                seconds = seconds_of(partial(as_json, way)) if way else svd / 4
                self.compare(
                    f"{model.name} {verb}, REST", partial(post, verb, fields), seconds
                )


def as_json(way: Callable[[], Array]) -> str:
    return json.dumps(way().tolist())


def measure(
    bench: Bench,
    ratios: list[tuple[float, str]],
    case: str,
    shape: tuple[int, int],
    noise: float,
) -> None:
    import orrery

    bench.heading(f"{case}: {shape[0]:,} snapshots of {shape[1]:,} values")
    trial = Trial(bench, case, six_waves(*shape, noise), ratios)
    svd = trial.fits()
    bench.orrery("data", "add", case, trial.file)
    with (
        serving(bench) as server,
        orrery.connect(server.grpc, token=TOKEN) as client,
        warnings.catch_warnings(action="ignore"),
    ):
        address = "{}:{}".format(*server.http.getpeername())
        for family in FAMILIES[:3]:
            trial.verbs(client.model(family), server.grpc, svd)
            trial.rest(client.model(family), address, svd)


def calls(bench: Bench) -> None:
    import orrery

    bench.heading("The least that a call costs")
    with orrery.local(program=ROOT / "build/orrery") as client:
        states = six_waves(500, 16, 0)
        model = client.fit_atlas(states, clusters=1, rank=12, degree=1)
        seconds = seconds_of(lambda: model.forecast(states[-1], 1))
    bench.report("one step from Python: milliseconds", 1e3 * seconds, at_most=0.3)
    seconds = seconds_of(lambda: bench.orrery("list"))
    bench.report("starting the program: milliseconds", 1e3 * seconds, at_most=25)


def run(bench: Bench) -> None:
    bench.install(str(ROOT / "client/python"))
    ratios: list[tuple[float, str]] = []
    shapes = {
        "small": ((2000, 32), 0.05),
        "long": ((200_000, 256), 0),
        "noisy": ((200_000, 256), 0.05),
        "wide": ((500, 200_000), 0.05),
    }
    cases = {
        name: partial(measure, bench, ratios, name, *x) for name, x in shapes.items()
    }
    bench.run_cases({"calls": partial(calls, bench), **cases}, slow=list(shapes)[1:])
    bench.heading("The worst ratios")
    for ratio, name in sorted(ratios)[-15:]:
        bench.report(name, ratio)
