"""The whole state from a few noisy sensors, beside PySensors."""

import json
import subprocess
import time
from functools import partial
from pathlib import Path

import numpy as np

from bench import flows
from bench.cases import CHAOTIC_B, NARROW, Array, snapshots
from bench.harness import ROOT, Bench
from bench.parts.latency import ENVIRONMENT, encode, serving

NOISE = 0.05
UPDATES = 3000
PEER_ROWS = 4000


def fit(bench: Bench, title: str, *words: object) -> None:
    bench.heading(title)
    bench.report("seconds to fit", bench.orrery("fit", "auto", "m", *words).seconds)


def follow(
    bench: Bench,
    training: Array,
    truth: Array,
    count: int,
    every: int = 1,
    at_most: float | None = None,
    of_peer: float = 1,
) -> None:
    """Errors are over the training data's deviation, in the second half of the rows."""
    present = ~np.isnan(truth[0])
    deviation = float(np.sqrt(training[:, present].var(axis=0).mean()))
    placed = bench.orrery("sensors", "m", "--count", count, "--every", every)
    bench.report(f"{count} sensors: seconds to place", placed.seconds)
    bench.report("expected error", placed.reply["expected_errors"][-1])
    points = placed.reply["points"]
    readings = np.random.default_rng(0).normal(truth[:, points], NOISE * deviation)
    readings[np.arange(len(truth)) % every > 0] = np.nan
    given, output, bounds = (bench.scratch / x for x in ("y.npy", "x.npy", "x.npz"))
    np.save(given, readings)
    words = [given, "--points", ",".join(map(str, points)), "-o", output]

    def late(states: Array) -> Array:
        return np.asarray(states.reshape(truth.shape)[len(truth) // 2 :, present])

    def error() -> float:
        return float(np.sqrt(np.mean(late(snapshots(output) - truth) ** 2))) / deviation

    bench.orrery("estimate", "m", *words, "--smooth")
    bench.report("error with --smooth", error())
    run = bench.orrery("estimate", "m", *words, "--interval", bounds)
    bench.report("error", error(), at_most=at_most)
    with np.load(bounds) as ends:
        inside = (late(ends["lower"]) < late(truth)) & (
            late(truth) < late(ends["upper"])
        )
    least = None if at_most is None else 0.8
    bench.report("share within the 90% interval", float(inside.mean()), least)
    bench.report("milliseconds for each row", 1e3 * run.seconds / len(truth))
    if bench.peers is None or "sparse_sensors" in bench.peers:
        np.save(bench.scratch / "training.npy", training[:, present])
        np.save(bench.scratch / "test.npy", late(truth))
        peer = bench.peer("sparse_sensors", bench.scratch, count, NOISE * deviation)
        theirs = peer.number("error") / deviation
        bench.report("PySensors: error", theirs)
        bench.report("ours over theirs", error() / theirs, at_most=of_peer)


def saved(bench: Bench, states: Array) -> Path:
    np.save(bench.scratch / "states.npy", states)
    return bench.scratch / "states.npy"


def flame(bench: Bench) -> None:
    states = flows.kuramoto_sivashinsky(8000)
    fit(bench, "1-D Kuramoto-Sivashinsky", saved(bench, states[:4000]))
    follow(bench, states[:4000], states[5000:], 2, at_most=0.04, of_peer=0.1)


def chaotic(bench: Bench) -> None:
    file, train = bench.recording(CHAOTIC_B), CHAOTIC_B.train
    fit(bench, "Chaotic-b, read at every 10th step", file, "--rows", f":{train}")
    states = snapshots(file)
    training, truth = (
        states[: train : train // PEER_ROWS],
        states[train + 1000 :][:4000],
    )
    follow(bench, training, truth, 8, every=10, at_most=0.02, of_peer=0.1)


def sea(bench: Bench) -> None:
    if not (file := bench.public_file("sst.mnmean.nc")):
        return
    import netCDF4

    with netCDF4.Dataset(file) as dataset:
        states = np.ma.filled(dataset["sst"][:].astype(float), np.nan)
    states = states.reshape(len(states), -1)
    fit(bench, "Sea-surface temperature from 96 months", file, "--rows", ":96")
    for count in (3, 10, 50):
        follow(bench, states[:96], states[96:], count)


def wake(bench: Bench) -> None:
    if not (file := bench.public_file("vonKarman_a.dat")):
        return
    states = np.loadtxt(file)[:, 1:]
    fit(bench, "The mode amplitudes of a cylinder wake", saved(bench, states[:2400]))
    for count in (1, 3):
        follow(bench, states[:2400], states[2400:], count)


def live(bench: Bench) -> None:
    bench.heading("One update of 100 members at rank 50, on 4,096 values")
    file = bench.recording(NARROW)
    fixed = ["--rank", 50, "--clusters", 1, "--degree", 2]
    bench.orrery("fit", "atlas", "m", file, "--rows", f":{NARROW.rows - 1000}", *fixed)
    points = bench.orrery("sensors", "m", "--count", 8).reply["points"]
    rows = np.resize(snapshots(file)[:, points], (UPDATES, len(points)))
    readings = np.random.default_rng(0).normal(rows, NOISE * rows.std())
    with serving(bench) as server:

        def update(part: Array) -> Array:
            words = [ROOT / "build/bench/grpc_updates", server.grpc, "m", *points]
            text = "\n".join(" ".join(map(str, row)) for row in part)
            lines = subprocess.check_output(
                [*map(str, words)], input=text.encode(), env=ENVIRONMENT
            )
            return np.loadtxt(lines.splitlines())

        update(readings[:300])
        before = server.resident_bytes()
        seconds, lengths = update(readings).T
        bench.report("C++: median milliseconds", 1e3 * np.median(seconds), at_most=2)
        bench.report("kilobytes of resume", lengths[-1] / 1e3, at_most=lengths[0] / 1e3)
        growth = server.resident_bytes() / before
        bench.report("the server's memory after, over before", growth, at_most=1.1)

        request, times = {"points": points}, []
        for row in readings[:300].tolist():
            call = encode("POST /v1/models/m:estimate", request | {"readings": row})
            start = time.perf_counter()
            reply = server.exchange(call)
            times.append(time.perf_counter() - start)
            request["resume"] = json.loads(reply.split(b"\r\n\r\n")[1])["resume"]
        bench.report("REST: median milliseconds", 1e3 * float(np.median(times)))


def run(bench: Bench) -> None:
    bench.install("python-sensors", "netCDF4")
    cases = (flame, sea, wake, chaotic, live)
    bench.run_cases(
        {case.__name__: partial(case, bench) for case in cases},
        slow=["chaotic", "live"],
    )
