"""Runs clang-tidy in parallel, and skips the files that have passed as they are.

A pass is remembered under a hash of the file, all that it includes, its flags, the
configuration and clang-tidy's version. The checkout's path is left out, so that
clones share the cache.
"""

import argparse
import functools
import hashlib
import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build-lint"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "orrery/tidy"
# The compiler's own warnings are the business of the build, which uses g++.
TIDY = ["clang-tidy-16", "--quiet", "--extra-arg=-w", "-p", str(BUILD)]

# An entry of compile_commands.json.
Command = dict[str, str]


def scan_includes(commands: list[Command], jobs: int) -> dict[Path, set[Path]]:
    """The files that each source reads. One that does not preprocess is left out."""
    with tempfile.NamedTemporaryFile("w", suffix=".json") as database:
        json.dump(commands, database)
        database.flush()
        scan = subprocess.run(
            [
                "clang-scan-deps-16",
                "--format=experimental-full",
                f"--compilation-database={database.name}",
                f"-j={jobs}",
            ],
            capture_output=True,
        )
    return {
        Path(unit["input-file"]): {
            Path(os.path.normpath(name)) for name in unit["file-deps"]
        }
        for translation in json.loads(scan.stdout)["translation-units"]
        for unit in translation["commands"]
    }


def source_for(file: Path, includes: dict[Path, set[Path]]) -> Path:
    """The source file through which a header is checked; a source file itself."""
    own = file.with_suffix(".cc")
    readers = sorted(source for source, read in includes.items() if file in read)
    return own if own in readers or not readers else readers[0]


@functools.cache
def digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


def cache_entry(command: Command, read: set[Path], version: str) -> Path:
    folders = [p for p in Path(command["file"]).parents if p.is_relative_to(ROOT)]
    configs = {p / ".clang-tidy" for p in folders if (p / ".clang-tidy").exists()}
    lines = [version, " ".join(TIDY), command["command"]]
    lines += [f"{file} {digest(file)}" for file in read | configs]
    text = "\n".join(sorted(line.replace(str(ROOT), "") for line in lines))
    return CACHE / hashlib.sha256(text.encode()).hexdigest()


def check(source: Path, entry: Path | None) -> bool:
    tidy = subprocess.run([*TIDY, source], capture_output=True, text=True)
    if tidy.returncode != 0:
        print(tidy.stdout or tidy.stderr, end="", flush=True)
    elif entry:
        entry.touch()
    return tidy.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("files", type=Path, nargs="+")
    options = parser.parse_args()
    files = [file.resolve() for file in options.files]

    commands: dict[Path, Command] = {
        Path(command["file"]): command
        for command in json.loads((BUILD / "compile_commands.json").read_text())
        if not Path(command["file"]).is_relative_to(BUILD)
    }
    includes = scan_includes(list(commands.values()), options.jobs)
    sources = {source_for(file, includes) for file in files}
    unbuilt = [file for file in files if source_for(file, includes) not in commands]
    for file in unbuilt:
        print(f"{file}: error: nothing in the build compiles or includes this file")

    version = subprocess.check_output([TIDY[0], "--version"], text=True).split("\n")[0]
    entries = {
        source: cache_entry(commands[source], includes[source], version)
        if source in includes
        else None
        for source in sorted(sources & commands.keys())
    }
    stale = {s: entry for s, entry in entries.items() if not (entry and entry.exists())}
    CACHE.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(options.jobs) as pool:
        failed = list(pool.map(check, stale.keys(), stale.values())).count(False)
    print(
        f"clang-tidy: {len(stale)} checked, {failed} of them failed; "
        f"{len(entries) - len(stale)} unchanged"
    )
    return 1 if failed or unbuilt else 0


if __name__ == "__main__":
    sys.exit(main())
