"""What every part works with: the program, its peers, data and the report."""

import os
import signal
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.cases import Array, Case, relative_error, snapshots
from bench.peers.stopwatch import PATIENCE
from bench.process import Measured, ProcessError, measure

ROOT = Path(__file__).resolve().parent.parent
DIVERGED = 3


def _environment_without(*prefixes: str) -> dict[str, str]:
    return {k: v for k, v in os.environ.items() if not k.startswith(prefixes)}


def load_into_page_cache(file: Path) -> None:
    with file.open("rb", buffering=0) as stream:
        buffer = bytearray(1 << 24)
        while stream.readinto(buffer):
            pass


@dataclass(frozen=True)
class Rival:
    name: str
    # A lower bound if it did not finish.
    seconds: float
    finished: Measured | None


@dataclass
class Bench:
    data: Path
    # A folder that lasts as long as the part. It holds the store.
    scratch: Path
    slow: bool
    # The cases and the peers to run; None for all.
    cases: Sequence[str] | None
    peers: Sequence[str] | None
    # The seconds after which a rival is stopped.
    patience: int
    # The public files that no package brings; None if the user has none.
    recordings: Path | None = None
    missed: int = 0

    def run_cases(
        self, cases: Mapping[str, Callable[[], None]], slow: Sequence[str] = ()
    ) -> None:
        """Runs the cases asked for. By default, the `slow` ones need --slow."""
        usual = [name for name in cases if self.slow or name not in slow]
        for name in self.cases or usual:
            if name not in cases:
                raise ProcessError(f"no case '{name}'; choose from {', '.join(cases)}")
            cases[name]()

    def orrery(
        self, *words: object, statuses: Sequence[int] = (0,), ranks: int | None = None
    ) -> Measured:
        """Runs the program on the part's own store, never on the user's server."""
        store = self.scratch / "store"
        program: list[object] = [ROOT / "build/orrery"]
        if ranks is not None:
            program = ["mpiexec", "-n", ranks, ROOT / "build/orrery-mpi"]
        command = [*program, *words, "--store", store, "--json"]
        return measure(command, _environment_without("ORRERY_", "OPENBLAS_"), statuses)

    def peer(self, name: str, *words: object) -> Measured:
        """Runs a module of bench/peers, free to pick its BLAS kernel and threads."""
        environment = _environment_without("OPENBLAS_", "OMP_", "MKL_")
        environment |= {"PYTHONPATH": str(ROOT), PATIENCE: str(self.patience)}
        command = [sys.executable, "-P", "-m", f"bench.peers.{name}", *words]
        return measure(command, environment, (0, -signal.SIGALRM))

    def rival(self, name: str, *words: object) -> Rival | None:
        """Runs and reports a peer that times itself, unless it is left out."""
        if self.peers is not None and name not in self.peers:
            return None
        run = self.peer(name, *words)
        if run.status != 0:
            self.report(f"{name}: seconds, stopped unfinished", self.patience)
            return Rival(name, self.patience, None)
        self.report(f"{name}: seconds, without start-up", run.number("seconds"))
        self.report(f"{name}: GB beyond the mapped file", run.gigabytes)
        return Rival(name, run.number("seconds"), run)

    def report_speedup(
        self, rival: Rival, seconds: float, at_least: float | None = None
    ) -> None:
        bound = "" if rival.finished else ", a lower bound"
        name = f"times faster than {rival.name}{bound}"
        self.report(name, rival.seconds / seconds, at_least)

    def install(self, *packages: str) -> None:
        """Adds peers that are too large to install for every part."""
        pip = [sys.executable, "-m", "pip", "install", "--disable-pip-version-check"]
        pins = ROOT / "scripts/constraints.txt"
        command = [*pip, "--quiet", "--constraint", str(pins), *packages]
        if subprocess.run(command, check=False).returncode != 0:
            raise ProcessError(f"could not install {', '.join(packages)}")

    def export(self, model: str) -> dict[str, Array]:
        file = self.scratch / "export.npz"
        self.orrery("export", model, "-o", file)
        with np.load(file, allow_pickle=False) as arrays:
            return dict(arrays)

    def forecast_error(self, model: str, case: Case, row: int, steps: int) -> float:
        """The mean relative error of a forecast from a row of the case's file."""
        file, output = self.recording(case), self.scratch / "forecast.npy"
        command = [
            "forecast",
            model,
            file,
            "--row",
            row,
            "--steps",
            steps,
            "-o",
            output,
        ]
        if self.orrery(*command, statuses=(0, DIVERGED)).status == DIVERGED:
            return float("inf")
        return relative_error(snapshots(output), snapshots(file)[row + 1 :][:steps])

    def recording(self, case: Case) -> Path:
        """The case's .npy file, which is made the first time."""
        file = self.data / f"{case.name}.npy"
        if not file.exists():
            print(f"Making {file}", file=sys.stderr)
            self.data.mkdir(parents=True, exist_ok=True)
            if case.source and case.make:
                fields = np.load(self.recording(case.source), mmap_mode="r")
                every = case.source.train // case.rows
                unfinished = file.with_suffix(".part.npy")
                case.make(fields[: case.source.train : every], unfinished)
                unfinished.rename(file)
            else:
                system = f"ks2d-{case.name}"
                self.orrery("simulate", system, "--steps", case.rows, "-o", file)
        if len(snapshots(file)) != case.rows:
            raise ProcessError(f"{file} should have {case.rows} rows; delete it")
        return file

    def public_file(self, name: str) -> Path | None:
        if self.recordings is not None and (self.recordings / name).exists():
            return self.recordings / name
        self.heading(f"{name} is left out: it is not among the --recordings")
        return None

    def heading(self, text: str) -> None:
        print(f"\n{text}", flush=True)

    def report(
        self,
        name: str,
        value: float,
        at_least: float | None = None,
        at_most: float | None = None,
    ) -> None:
        """Prints a figure, and counts it as missed if it is outside its target."""
        line = f"  {name:<52}{value:>12.6g}"
        bounds = {"at least": at_least, "at most": at_most}
        target = ", ".join(f"{k} {v:g}" for k, v in bounds.items() if v is not None)
        if target:
            met = (at_least is None or value >= at_least) and (
                at_most is None or value <= at_most
            )
            self.missed += not met
            line += f"   {'met' if met else 'MISSED'}: {target}"
        print(line, flush=True)
