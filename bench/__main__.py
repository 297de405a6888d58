"""Measures build/orrery beside other tools and against its targets."""

import argparse
import importlib
import os
import pkgutil
import sys
import tempfile
from pathlib import Path
from types import ModuleType

from bench import parts
from bench.harness import Bench
from bench.process import ProcessError


def find_parts() -> dict[str, ModuleType]:
    return {
        found.name.replace("_", "-"): importlib.import_module(
            f"{parts.__name__}.{found.name}"
        )
        for found in pkgutil.iter_modules(parts.__path__)
    }


def parse_options(known: dict[str, ModuleType]) -> argparse.Namespace:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    listing = "\n".join(
        f"  {name:<18}{str(part.__doc__).splitlines()[0]}"
        for name, part in known.items()
    )
    parser = argparse.ArgumentParser(
        prog="./run bench",
        description=__doc__,
        epilog=f"parts:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("parts", nargs="*", metavar="PART", help="default: all")
    parser.add_argument(
        "--slow",
        action="store_true",
        help="add the cases that take many minutes and about 21 GB of memory",
    )
    parser.add_argument(
        "--cases",
        type=lambda names: names.split(","),
        metavar="A,B",
        help="run only these cases of a speed part",
    )
    parser.add_argument(
        "--peers",
        type=lambda names: names.split(","),
        metavar="A,B",
        help="in a speed part, run only these modules of bench/peers, or none",
    )
    parser.add_argument(
        "--patience",
        type=int,
        default=120,
        metavar="SECONDS",
        help="stop a slower peer, and report a lower bound (default: %(default)s)",
    )
    parser.add_argument(
        "--data",
        type=Path,
        default=cache / "orrery/bench",
        metavar="DIR",
        help="where simulated data is kept between runs (default: %(default)s)",
    )
    parser.add_argument(
        "--recordings",
        type=Path,
        metavar="DIR",
        help="a folder of the public recordings that docs/performance.md names",
    )
    options = parser.parse_args()
    for name in options.parts:
        if name not in known:
            parser.error(f"there is no part '{name}'; choose from {', '.join(known)}")
    return options


def main() -> int:
    known = find_parts()
    options = parse_options(known)
    missed = 0
    for name in options.parts or known:
        with tempfile.TemporaryDirectory(prefix="orrery-bench-") as scratch:
            bench = Bench(
                options.data,
                Path(scratch),
                options.slow,
                options.cases,
                options.peers,
                options.patience,
                options.recordings,
            )
            try:
                known[name].run(bench)
            except ProcessError as error:
                sys.exit(f"{name}: {error}")
            missed += bench.missed
    print(f"\nTargets missed: {missed}")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
