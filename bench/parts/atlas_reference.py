"""The published study of quantized-local ROMs, recomputed through the program."""

from dataclasses import dataclass
from statistics import mean
from typing import Any

from bench.cases import CHAOTIC_B, TRAVELLING, Case
from bench.harness import Bench, load_into_page_cache

SWEPT = (2, 3, 4, 6, 8, 10, 12)
PUBLISHED_MSE = (0.2079, 0.0501, 0.0196, 0.0039, 0.0008, 0.0003, 0.0001)
PUBLISHED_BIC = (47.236, 45.060, 44.852, 41.861, 39.777, 38.288, 36.747)
# What the best of 10 full k-means runs gives, in plain NumPy and scikit-learn.
CONVERGED_BIC = (47.232, 45.048, 43.842, 41.772, 39.673, 37.988, 36.305)

Reply = dict[str, Any]


@dataclass
class Study:
    """One case, with every `every`-th training and `test_every`-th test row."""

    bench: Bench
    case: Case
    every: int = 1
    test_every: int = 1
    test_rows: int = 3000
    seconds: float = 0

    def run(self, *words: object) -> Reply:
        measured = self.bench.orrery(*words)
        self.seconds += measured.seconds
        return measured.reply

    def training(self) -> list[object]:
        case = self.case
        options = (
            f"--rows 0:{case.train}:{self.every} --dt {case.dt} --rank {case.rank}"
        )
        return [self.bench.recording(case), *options.split()]

    def test(self) -> str:
        return f"{self.case.train}:{self.case.train + self.test_rows}:{self.test_every}"

    def fit(self, name: str, options: str = "") -> Reply:
        """The summary of a fit, with the measures of its projection of the test."""
        fixed = f"--clusters {self.case.clusters} --dynamics none {options}"
        summary = self.run("fit", "atlas", name, *self.training(), *fixed.split())
        return {**summary["atlas"], **self.score(name, f"--rows {self.test()}")}

    def score(self, name: str, options: str) -> Reply:
        file = self.bench.recording(self.case)
        score = self.run("evaluate", name, "--on", file, *options.split())["models"][0]
        return {**score, **{each["name"]: each["value"] for each in score["measures"]}}

    def sweep(self, clusters: tuple[int, ...], options: str = "") -> Reply:
        values = ",".join(map(str, clusters))
        words = f"--clusters {values} --test-rows {self.test()} {options}".split()
        return dict(self.run("sweep", "atlas", *self.training(), *words)["atlas"])

    def show(
        self, name: str, value: float, published: float, within: float = 0
    ) -> None:
        """`within` is the share by which it may differ; 0 if it is not bounded."""
        bounds = (published * (1 - within), published * (1 + within)) if within else ()
        self.bench.report(f"{name} (published {published:g})", value, *bounds)


def partition(study: Study) -> None:
    study.bench.heading("Travelling/10, r = 25: the partition at K = 5")
    found = study.fit("physical")
    study.show("J", found["distortion"], 3.9394e7, within=0.01)
    study.show("switches", found["switches"], 1388, within=0.03)
    study.show("dwell", found["mean_dwell_time"], 7.2, within=0.03)
    study.show("MSE", found["mean_squared_error"], 0.0101)

    study.bench.heading("Choosing K")
    sweep = study.sweep(SWEPT)
    study.show(
        "MSE, K = 1", study.sweep((1,))["rows"][0]["mean_squared_error"], 1.3744, 0.001
    )
    for row, published in zip(sweep["rows"], PUBLISHED_MSE, strict=True):
        study.show(f"MSE, K = {row['clusters']}", row["mean_squared_error"], published)
    for row, published, best in zip(
        sweep["rows"], PUBLISHED_BIC, CONVERGED_BIC, strict=True
    ):
        name = f"BIC in millions, K = {row['clusters']} (published {published})"
        study.bench.report(name, row["bic"] / 1e6, 0.99 * best, 1.01 * best)
    study.show("elbow", sweep["suggested_clusters"], 3)


def methods(study: Study) -> None:
    study.bench.heading("k-means methods, mean of 3 seeds")
    for method, distortion, error in (
        ("full", 3.9394e7, 0.0095),
        ("minibatch", 3.9964e7, 0.0089),
        ("warmstart", 3.9414e7, 0.0100),
    ):
        fits = [study.fit(method, f"--kmeans {method} --seed {s}") for s in range(3)]
        found = mean(fit["distortion"] for fit in fits)
        name = f"{method}: J (published {distortion:g})"
        study.bench.report(name, found, at_most=1.01 * distortion)
        study.show(
            f"{method}: MSE", mean(fit["mean_squared_error"] for fit in fits), error
        )

    study.bench.heading("Cluster spaces")
    for space, index, error in (
        ("pod-lossless", 1.000, 0.0101),
        ("pod-r", 0.993, 0.0101),
        ("probes:16", 0.237, 0.0257),
    ):
        fit = study.fit("other", f"--cluster-space {space}")
        comparison = study.run("compare", "physical", "other")
        study.show(f"{space}: Rand index", comparison["adjusted_rand_index"], index)
        study.show(f"{space}: MSE", fit["mean_squared_error"], error)
    for seed in (1, 2, 3):
        study.fit("other", f"--seed {seed}")
        index = study.run("compare", "physical", "other")["adjusted_rand_index"]
        study.bench.report(f"physical with seed {seed}: Rand index", index)


def borders(study: Study) -> None:
    study.bench.heading("Overlap")
    for tau, columns, error, at_boundary in (
        (1.0, 1.0, 0.0101, 0.0221),
        (1.05, 1.072, 0.0109, 0.0168),
        (1.1, 1.150, 0.0134, 0.0165),
        (1.2, 1.300, 0.0228, 0.0244),
        (1.3, 1.454, 0.0319, 0.0316),
    ):
        fit = study.fit("overlap", f"--overlap {tau}")
        share = sum(fit["training_sizes"]) / sum(fit["cluster_sizes"])
        study.show(f"{tau}: training columns", share, columns, within=0.03)
        study.show(f"{tau}: MSE", fit["mean_squared_error"], error)
        study.show(
            f"{tau}: MSE at boundaries", fit["boundary_squared_error"], at_boundary
        )

    study.bench.heading("Transition snapshots")
    for name, option, after_switch, error in (
        ("without", "", 0.0059, 0.0101),
        ("with", "--transition-snapshots", 0.0017, 0.0148),
    ):
        fit = study.fit("transitions", option)
        trained = study.score(
            "transitions", f"--rows 0:{study.case.train}:{study.every}"
        )
        study.show(
            f"{name}: error after a switch",
            trained["switch_relative_error"],
            after_switch,
        )
        study.show(f"{name}: MSE", fit["mean_squared_error"], error)


def travelling(study: Study) -> None:
    study.bench.heading("Travelling, r = 25")
    rows = study.sweep((1, 5))["rows"]
    study.show("relative error, global", rows[0]["mean_relative_error"], 0.0134, 0.01)
    study.show("relative error, K = 5", rows[1]["mean_relative_error"], 0.0009)
    options = "--clusters 5 --dynamics galerkin --system ks2d-travelling"
    study.run("fit", "atlas", "galerkin", *study.training(), *options.split())
    window = f"--rows {study.case.train - 1}: --steps 3000"
    forecast = study.score("galerkin", window)["forecast"]
    study.bench.report(
        "Galerkin, 3,000 steps: diverged", forecast["diverged"], at_most=0
    )
    error = forecast["mean_relative_error"] or float("inf")
    study.bench.report("Galerkin: mean relative error", error, at_most=0.12)


def chaotic(study: Study) -> None:
    study.bench.heading("Chaotic-b, r = 50")
    load_into_page_cache(study.bench.recording(study.case))
    options = "--dynamics galerkin --system ks2d-chaotic-b"
    rows = study.sweep((1, 5, 10, 20, 40), options)["rows"]
    for row, error in zip(rows, (0.0306, 0.0256, 0.0232, 0.0238, 0.0252), strict=True):
        study.show(
            f"relative error, K = {row['clusters']}", row["mean_relative_error"], error
        )
    for row, survival in zip(rows[1:], (7.4, 9.9, 20, 20), strict=True):
        name = f"Galerkin survives, of 20, K = {row['clusters']}"
        study.show(name, min(20, row["survival_time"]), survival)
    for clusters in (5, 10, 20, 40):
        words = f"--clusters {clusters} {options}".split()
        study.run("fit", "atlas", "galerkin", *study.training(), *words)
        window = f"--rows {study.case.train}: --steps 2000 --starts 21"
        diverged = study.score("galerkin", window)["forecast"]["diverged"]
        name = f"runs of 21 that survive all 20, K = {clusters}"
        study.bench.report(name, round(21 * (1 - diverged)))


def run(bench: Bench) -> None:
    thinned = Study(bench, TRAVELLING, every=10, test_every=5)
    whole = Study(bench, TRAVELLING)
    large = Study(bench, CHAOTIC_B, test_rows=5000)
    load_into_page_cache(bench.recording(TRAVELLING))
    partition(thinned)
    methods(thinned)
    borders(thinned)
    travelling(whole)
    chaotic(large)
    bench.heading("The whole study, after the simulations (published 1,691 s)")
    bench.report(
        "seconds", thinned.seconds + whole.seconds + large.seconds, at_most=180
    )
