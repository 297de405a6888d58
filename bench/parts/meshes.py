"""An OpenFOAM case from reading to ParaView's files, beside PyVista's reading."""

import subprocess
from functools import partial
from pathlib import Path

import numpy as np

from bench import foam
from bench.harness import ROOT, Bench


def make_case(folder: Path, side: int, steps: int) -> None:
    """Three waves that cross a cube of graded cells."""
    if (folder / f"{steps}/p").exists():
        return
    edges = [np.linspace(0, 1, side + 1) ** 1.5] * 3
    case = foam.Case(folder, binary=True)
    case.write_mesh(edges)
    phases = foam.centers(edges) @ np.array([[6, 1, 2], [1, 9, 3], [2, 4, 13]])
    for time in range(1, steps + 1):
        waves = np.sin(phases - time * np.array([0.11, 0.23, 0.37]))
        case.write_fields(time, {"U": waves, "p": waves.sum(axis=1)})


def measure(bench: Bench, side: int, steps: int) -> None:
    folder = bench.data / f"foam-{side}"
    make_case(folder, side, steps)
    for fields in ("p", "U,p"):
        bench.heading(f"{steps} snapshots of {side**3:,} cells: {fields}")
        # The first reading fills the file cache. The peer comes before the timed one,
        # which is quicker than a user's if it follows the first at once.
        bench.orrery("inspect", folder, "--var", fields)
        rival = bench.rival("pyvista_reading", folder, fields)
        read = bench.orrery("inspect", folder, "--var", fields)
        bench.report("seconds to inspect", read.seconds)
        if rival:
            bench.report_speedup(rival, read.seconds, at_least=1)
        for family in ("atlas", "koopman"):
            fit = bench.orrery("fit", family, "m", folder, "--var", fields)
            bench.report(f"fit {family}: seconds", fit.seconds)
            bench.report(f"fit {family}: GB", fit.gigabytes, at_most=2)
        output = bench.scratch / "forecast.pvd"
        run = bench.orrery("forecast", "m", folder, "--steps", 5, "-o", output)
        bench.report("seconds to forecast 5 steps to a .pvd", run.seconds)


def run(bench: Bench) -> None:
    subprocess.run([ROOT / "run", "build", "--mesh"], stdout=2, check=True)
    bench.install("pyvista")
    bench.run_cases(
        {
            "small": partial(measure, bench, 30, 100),
            "large": partial(measure, bench, 100, 200),
        },
        slow=["large"],
    )
