"""Fits of a file larger than memory, and fits over MPI ranks."""

import mmap
import os
import re
import resource
import shlex
import subprocess
import time
from functools import partial
from pathlib import Path

import numpy as np

from bench.cases import CHAOTIC_B, HUGE, Case
from bench.harness import ROOT, Bench, load_into_page_cache

# The memory that is left for the program and the page cache together.
ALLOWED_BYTES = 1_500_000_000


def fits(case: Case) -> dict[str, str]:
    charts = f"atlas m {{}} --clusters {case.clusters} --rank {case.rank}"
    return {
        "atlas geometry": f"{charts} --dynamics none",
        "atlas, linear": f"{charts} --degree 1",
        "cnm": "cnm m {} --clusters 20",
        "koopman": "koopman m {} --rank 20",
    }


def searches(bench: Bench, case: Case) -> dict[str, str]:
    """Fits that choose their own form, and so read as much as their trials need."""
    inputs = bench.scratch / "inputs.npy"
    np.save(inputs, np.sin(0.01 * np.arange(case.rows))[:, None])
    return {
        "atlas, no options": "atlas m {}",
        "auto": "auto m {}",
        "auto, with an input": f"auto m {{}} --inputs-from {shlex.quote(str(inputs))}",
    }


def command(template: str, file: Path) -> list[object]:
    return ["fit", *(file if word == "{}" else word for word in shlex.split(template))]


def drop_from_page_cache(file: Path) -> None:
    with file.open("rb") as stream:
        os.fsync(stream.fileno())
        os.posix_fadvise(stream.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def available_bytes() -> int:
    text = Path("/proc/meminfo").read_text()
    return 1024 * int(re.findall(r"^MemAvailable:\s*(\d+)", text, re.MULTILINE)[0])


def bytes_from_disk() -> int:
    return 512 * resource.getrusage(resource.RUSAGE_CHILDREN).ru_inblock


def beyond_memory(bench: Bench) -> None:
    """Takes the machine's other memory itself, which needs no privileges."""
    file = bench.recording(CHAOTIC_B)
    size = file.stat().st_size
    bench.heading(f"{size / 1e9:.1f} GB in {ALLOWED_BYTES / 1e9} GB of memory")
    drop_from_page_cache(file)
    flags = mmap.MAP_PRIVATE | mmap.MAP_POPULATE
    with mmap.mmap(-1, max(1, available_bytes() - ALLOWED_BYTES), flags):
        start = time.perf_counter()
        load_into_page_cache(file)
        read = time.perf_counter() - start
        bench.report("one read from disk: seconds", read)
        fixed = fits(CHAOTIC_B)
        for name, template in (fixed | searches(bench, CHAOTIC_B)).items():
            drop_from_page_cache(file)
            before = bytes_from_disk()
            run = bench.orrery(*command(template, file))
            passes = (bytes_from_disk() - before) / size
            most = 6 if name in fixed else None
            bench.report(f"{name}: passes over the disk", passes, at_most=most)
            bench.report(f"{name}: time over one read", run.seconds / read)
            bench.report(f"{name}: GB beyond the mapped file", run.gigabytes)


def over_ranks(bench: Bench, case: Case) -> None:
    subprocess.run([ROOT / "run", "build", "--mpi"], check=True, capture_output=True)
    file = bench.recording(case)
    size = file.stat().st_size
    bench.heading(f"The geometry of {case.name}, {size / 1e9:.1f} GB, over MPI ranks")
    words = command(fits(case)["atlas geometry"], file)
    load_into_page_cache(file)
    alone = bench.orrery(*words)
    for count in (1, 2, 4):
        run = bench.orrery(*words, ranks=count)
        change = abs(run.number("distortion") / alone.number("distortion") - 1)
        bench.report(f"{count} ranks: J from one process's", change, at_most=1e-6)
        bench.report(
            f"{count} ranks: time over one process's", run.seconds / alone.seconds
        )
        root, *others = run.reply["mpi"]["ranks"]
        for key in root:
            name = key.removesuffix("_bytes")
            bench.report(f"  rank 0, {name}: MB", root[key] / 1e6)
            if others:
                most = max(rank[key] for rank in others)
                bench.report(f"  any other, {name}: MB at most", most / 1e6)


def run(bench: Bench) -> None:
    cases = {
        "memory": partial(beyond_memory, bench),
        "rows": partial(over_ranks, bench, CHAOTIC_B),
        "values": partial(over_ranks, bench, HUGE),
    }
    bench.run_cases(cases, slow=list(cases))
