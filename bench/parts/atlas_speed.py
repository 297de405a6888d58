"""An atlas's geometry beside scikit-learn, faiss and NumPy scripts."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from statistics import median

from bench.cases import CHAOTIC_B, FLAT, HUGE, NARROW, TRAVELLING, WIDE, Case, snapshots
from bench.contract import check_atlas
from bench.harness import Bench, Rival, load_into_page_cache
from bench.process import Measured

SEEDS = range(5)


def fit(bench: Bench, case: Case) -> list[Measured]:
    """One fit for each seed."""
    file = bench.recording(case)
    load_into_page_cache(file)
    options = f"--rows 0:{case.train} --clusters {case.clusters} --rank {case.rank}"
    command = ["fit", "atlas", case.name, file, *options.split(), "--dynamics", "none"]
    return [bench.orrery(*command, "--seed", seed) for seed in SEEDS]


def report_quality(bench: Bench, case: Case, first: Measured) -> None:
    data = snapshots(bench.recording(case))[: case.train]
    model = f"{case.name}@{first.number('version'):.0f}"
    found = check_atlas(data, bench.export(model), case.rank)
    misstated = abs(first.number("distortion") / found.distortion - 1)
    bench.report("relative error of the reported J", misstated, at_most=1e-6)
    bench.report("share with a nearer centroid", found.misplaced, at_most=1e-3)
    bench.report("centroid from its members' mean", found.centroid_error, at_most=1e-10)
    bench.report("orthonormality error", found.orthonormality_error, at_most=1e-10)
    bench.report(
        "worst residual over an exact POD's", found.residual_ratio, at_most=1.02
    )


def report_distortion(bench: Bench, rival: Rival, fits: list[Measured]) -> None:
    if rival.finished:
        ours = median(each.number("distortion") for each in fits)
        ratio = ours / rival.finished.number("distortion")
        bench.report(f"median J over {rival.name}'s", ratio, at_most=1.005)


def compare(bench: Bench, case: Case, speedups: Mapping[str, float]) -> None:
    """`speedups` holds the target against each peer."""
    file = bench.recording(case)
    bench.heading(
        f"Fitting {case.name}: {case.train:,} snapshots of "
        f"{snapshots(file).shape[1]:,} values, K = {case.clusters}, r = {case.rank}"
    )
    fits = fit(bench, case)
    seconds = median(each.seconds for each in fits)
    bench.report("orrery: seconds, median of 5 seeds", seconds)
    gigabytes = max(each.gigabytes for each in fits)
    bench.report("orrery: GB beyond the mapped file", gigabytes, at_most=1)
    read = bench.peer("limits", file, case.train).number("seconds")
    bench.report("one read of the data: seconds", read)
    for name, speedup in speedups.items():
        load_into_page_cache(file)
        if rival := bench.rival(name, file, case.train, case.clusters, case.rank):
            bench.report_speedup(rival, seconds, speedup)
            report_distortion(bench, rival, fits)
    report_quality(bench, case, fits[0])


def scale(bench: Bench, what: str, small: Case, large: Case) -> None:
    bench.heading(f"Ten times the {what}, K = {small.clusters}, r = {small.rank}")
    seconds = [median(x.seconds for x in fit(bench, case)) for case in (small, large)]
    bench.report("smaller: seconds", seconds[0])
    bench.report("larger: seconds", seconds[1])
    bench.report("times the time", seconds[1] / seconds[0], at_most=12)


def gemm(bench: Bench) -> None:
    bench.heading("The peak of GEMM on all cores")
    for name, gigaflops in bench.peer("limits").reply.items():
        bench.report(f"{name}: Gflop/s", gigaflops)


def run(bench: Bench) -> None:
    bench.install("faiss-cpu")
    published = {"numpy_sketch": 4, "faiss_kmeans": 1}
    others = ("numpy_sketch", "faiss_kmeans", "sklearn_pipeline")
    targets: dict[Case, Mapping[str, float]] = {
        TRAVELLING: {**published, "sklearn_pipeline": 100},
        CHAOTIC_B: {**published, "sklearn_pipeline": 300},
        # No short basis holds this case, so the script would break the contract.
        FLAT: {"sklearn_pipeline": 4},
        HUGE: {"numpy_gram": 1.5, **dict.fromkeys(others, 3)},
    }
    tenth = replace(CHAOTIC_B, train=CHAOTIC_B.train // 10)
    bench.run_cases(
        {
            "gemm": partial(gemm, bench),
            **{c.name: partial(compare, bench, c, targets[c]) for c in targets},
            "snapshots": partial(scale, bench, "snapshots", tenth, CHAOTIC_B),
            "state": partial(scale, bench, "state", NARROW, WIDE),
        },
        slow=("chaotic-b", "huge", "snapshots", "state"),
    )
