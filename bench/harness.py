"""What every part works with: the program, its peers, data and the report."""

import os
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.cases import Array, Case, snapshots
from bench.process import Measured, ProcessError, measure

ROOT = Path(__file__).resolve().parent.parent


def _environment_without(*prefixes: str) -> dict[str, str]:
    return {k: v for k, v in os.environ.items() if not k.startswith(prefixes)}


def load_into_page_cache(file: Path) -> None:
    with file.open("rb", buffering=0) as stream:
        buffer = bytearray(1 << 24)
        while stream.readinto(buffer):
            pass


@dataclass
class Bench:
    data: Path
    # A folder that lasts as long as the part. It holds the store.
    scratch: Path
    slow: bool
    missed: int = 0

    def orrery(self, *words: object, statuses: Sequence[int] = (0,)) -> Measured:
        """Runs the program on the part's own store, never on the user's server."""
        store = self.scratch / "store"
        command = [ROOT / "build/orrery", *words, "--store", store, "--json"]
        return measure(command, _environment_without("ORRERY_", "OPENBLAS_"), statuses)

    def peer(self, name: str, *words: object) -> Measured:
        """Runs a module of bench/peers, free to pick its BLAS kernel and threads."""
        environment = _environment_without("OPENBLAS_", "OMP_", "MKL_")
        environment["PYTHONPATH"] = str(ROOT)
        command = [sys.executable, "-P", "-m", f"bench.peers.{name}", *words]
        return measure(command, environment)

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

    def recording(self, case: Case) -> Path:
        """The case's .npy file, which is simulated the first time."""
        file = self.data / f"{case.name}.npy"
        if not file.exists():
            print(f"Simulating {file}", file=sys.stderr)
            self.data.mkdir(parents=True, exist_ok=True)
            system = f"ks2d-{case.name}"
            self.orrery("simulate", system, "--steps", case.rows, "-o", file)
        if len(snapshots(file)) != case.rows:
            raise ProcessError(f"{file} should have {case.rows} rows; delete it")
        return file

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
