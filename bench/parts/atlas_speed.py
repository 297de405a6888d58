"""An atlas fit beside scikit-learn: time, memory and quality."""

from statistics import median

from bench.cases import CHAOTIC_B, TRAVELLING, Case, snapshots
from bench.contract import check_atlas
from bench.harness import Bench, load_into_page_cache
from bench.process import Measured

SEEDS = range(5)


def report_quality(bench: Bench, case: Case, model: str, fit: Measured) -> None:
    data = snapshots(bench.recording(case))[: case.train]
    found = check_atlas(data, bench.export(model), case.rank)
    misstated = abs(fit.number("distortion") / found.distortion - 1)
    bench.report("relative error of the reported J", misstated, at_most=1e-6)
    bench.report("share with a nearer centroid", found.misplaced, at_most=1e-3)
    bench.report("centroid from its members' mean", found.centroid_error, at_most=1e-10)
    bench.report("orthonormality error", found.orthonormality_error, at_most=1e-10)
    bench.report(
        "worst residual over an exact POD's", found.residual_ratio, at_most=1.02
    )


def compare(bench: Bench, case: Case, speedup: float) -> None:
    file = bench.recording(case)
    bench.heading(
        f"Fitting {case.name}: {case.train:,} snapshots, "
        f"K = {case.clusters}, r = {case.rank}"
    )
    load_into_page_cache(file)
    options = f"--rows 0:{case.train} --clusters {case.clusters} --rank {case.rank}"
    command = ["fit", "atlas", case.name, file, *options.split(), "--dynamics", "none"]
    fits = [bench.orrery(*command, "--seed", seed) for seed in SEEDS]
    seconds = median(fit.seconds for fit in fits)
    gigabytes = max(fit.gigabytes for fit in fits)
    bench.report("orrery: seconds, median of 5 seeds", seconds)
    bench.report("orrery: GB beyond the mapped file", gigabytes, at_most=1)

    peer = bench.peer("kmeans_svd", file, case.train, case.clusters, case.rank)
    print(f"  scikit-learn's BLAS: {'; '.join(peer.reply['blas'])}")
    bench.report("scikit-learn: seconds, without start-up", peer.number("seconds"))
    bench.report("scikit-learn: GB beyond the mapped file", peer.gigabytes)
    bench.report("times faster", peer.number("seconds") / seconds, at_least=speedup)
    ratio = median(fit.number("distortion") for fit in fits) / peer.number("distortion")
    bench.report("median J over scikit-learn's", ratio, at_most=1.005)
    report_quality(bench, case, f"{case.name}@1", fits[0])


def run(bench: Bench) -> None:
    compare(bench, TRAVELLING, speedup=20)
    if bench.slow:
        compare(bench, CHAOTIC_B, speedup=40)
