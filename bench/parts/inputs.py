"""Models with inputs and parameters, beside PyDMD's DMDc and SysIdentPy."""

from functools import partial
from pathlib import Path

import numpy as np

from bench import plants
from bench.cases import Array
from bench.harness import DIVERGED, Bench
from bench.plants import WARM_UP, Plant

PEERS = ("dmdc", "sysidentpy")
# The most error in each test.
TARGETS = {
    ("Silverbox", "multisine"): 0.25,
    ("Silverbox", "arrow"): 0.35,
    ("Wiener-Hammerstein", "test"): 2,
    ("Cascaded tanks", "test"): 0.39,
    ("heat", "a new input"): 1e-8,
}


def saved(bench: Bench, name: str, values: Array) -> Path:
    file = bench.scratch / f"{name}.npy"
    np.save(file, values)
    return file


def fit(bench: Bench, *words: object) -> None:
    fitted = bench.orrery("fit", "auto", "m", *words)
    print(f"  chose {fitted.reply['choices'][1].split(':')[0]}")
    bench.report("seconds to fit", fitted.seconds, at_most=60)
    bench.report("GB", fitted.gigabytes, at_most=1)


def forecast(bench: Bench, *words: object) -> Array:
    output = bench.scratch / "next.npy"
    run = bench.orrery("forecast", "m", *words, "-o", output, statuses=(0, DIVERGED))
    states = np.load(output)
    bench.report(f"seconds to forecast {len(states)} steps", run.seconds)
    return np.asarray(states)


def compare(bench: Bench, plant: Plant) -> None:
    bench.heading(plant.name)
    unit = plant.unit[0] if plant.unit else "of the spread"
    records = {"training": plant.training} | plant.tests
    files = {
        name: [
            saved(bench, f"{name}.{kind}", values)
            for kind, values in (("y", record.outputs), ("u", record.inputs))
        ]
        for name, record in records.items()
    }
    fit(bench, files["training"][0], "--inputs-from", files["training"][1])
    for test, record in plant.tests.items():
        window = ["--row", WARM_UP - 1, "--steps", len(record.inputs) - WARM_UP]
        run = forecast(bench, files[test][0], "--inputs-from", files[test][1], *window)
        most = TARGETS.get((plant.name, test))
        bench.report(f"{test}: error, {unit}", plant.error(test, run), at_most=most)
    for peer in PEERS:
        left_out = bench.peers is not None and peer not in bench.peers
        if left_out or (peer == "sysidentpy" and plant.training.outputs.shape[1] > 1):
            continue
        done = bench.peer("identifiers", peer, bench.scratch, *plant.tests)
        if done.status != 0:
            bench.report(f"{peer}: seconds, stopped unfinished", bench.patience)
            continue
        bench.report(f"{peer}: seconds to fit", done.number("seconds"))
        for test in plant.tests:
            run = np.load(bench.scratch / f"{test}.peer.npy")
            bench.report(f"{peer}, {test}: error, {unit}", plant.error(test, run))


def recorded(bench: Bench) -> None:
    for name, read in (
        ("SNLS80mV.mat", plants.silverbox),
        ("WienerHammerBenchmark.csv", plants.wiener_hammerstein),
        ("cascaded_tanks.csv", plants.cascaded_tanks),
    ):
        if file := bench.public_file(name):
            compare(bench, read(file))


def simulated(bench: Bench) -> None:
    for plant in plants.simulated():
        compare(bench, plant)


def fit_at(bench: Bench, runs: dict[float, Array], dt: float) -> None:
    files = [saved(bench, f"at{value}", states) for value, states in runs.items()]
    fit(bench, *files, "--dt", dt, "--parameters", ",".join(map(str, runs)))


def parameters(bench: Bench) -> None:
    bench.heading("Lorenz at rho = 26, 30, 38 and 42, asked for 35")
    fit_at(bench, {rho: plants.lorenz(rho, 5000) for rho in (26, 30, 38, 42)}, 0.01)
    file = saved(bench, "new", plants.lorenz(35, 5000))
    window = ["--dt", 0.01, "--parameter", 35, "--steps", 2500]
    scores = bench.orrery("evaluate", "m", "--on", file, *window).reply
    bench.report("median horizon", scores["models"][0]["forecast"]["horizon"], 5)

    bench.heading("Burgers at a viscosity of 0.02, 0.04, 0.08 and 0.16, asked for 0.06")
    fit_at(bench, {nu: plants.burgers(nu) for nu in (0.02, 0.04, 0.08, 0.16)}, 0.02)
    truth = plants.burgers(0.06)
    start = saved(bench, "start", truth[:1])
    error = forecast(bench, start, "--parameter", 0.06, "--steps", 149) - truth[1:]
    share = np.linalg.norm(error) / np.linalg.norm(truth - truth.mean(axis=0))
    bench.report("error, of the spread", float(share), at_most=0.007)


def run(bench: Bench) -> None:
    bench.install("pydmd")
    # It would otherwise replace the pinned NumPy.
    bench.install("--no-deps", "sysidentpy")
    cases = (recorded, simulated, parameters)
    bench.run_cases({case.__name__: partial(case, bench) for case in cases})
