"""Reading and writing users' files, beside pandas and xarray."""

from functools import partial

import numpy as np

from bench.harness import Bench

LINEAR = ["--estimator", "principal-component", "--rank", 4]


def waves(rows: int, points: int) -> np.ndarray:
    time, angle = np.arange(rows)[:, None], np.linspace(0, 6, points)
    return np.asarray(np.sin(angle - 0.1 * time) + np.cos(2 * angle - 0.03 * time))


def compare(bench: Bench, title: str, seconds: float, *peer: object) -> None:
    bench.heading(title)
    bench.report("orrery: seconds", seconds)
    if rival := bench.rival("labelled_files", *peer):
        bench.report_speedup(rival, seconds)


def table(bench: Bench) -> None:
    rows, file, output = 1_000_000, bench.scratch / "log.csv", bench.scratch / "out.csv"
    dates = np.datetime64("2020-01-01T00:00") + np.arange(rows)
    with file.open("w") as text:
        text.write("date,a,b,c,d,e,f,g,h\n")
        for date, values in zip(dates, waves(rows, 8).tolist(), strict=True):
            text.write(f"{date},{','.join(map(str, values))}\n")
    seconds = bench.orrery("inspect", file).seconds
    compare(bench, "Reading a million dated rows of 8 values", seconds, "read", file)
    start = bench.scratch / "start.csv"
    with file.open() as text:
        start.write_text("".join(text.readlines(100_000)))
    bench.orrery("fit", "koopman", "m", start, *LINEAR, "--center", "no")
    run = bench.orrery("forecast", "m", start, "--steps", rows, "-o", output)
    compare(bench, "Forecasting and writing as many", run.seconds, "write", output)


def folder(bench: Bench) -> None:
    files = [bench.scratch / f"{i}.csv" for i in range(10_000)]
    values = waves(10 * len(files), 3)
    for i, file in enumerate(files):
        rows = np.arange(10 * i, 10 * i + 10)
        part = np.column_stack([0.5 * rows, values[rows]])
        np.savetxt(file, part, delimiter=",", header="time,a,b,c", comments="")
    seconds = bench.orrery("inspect", *files).seconds
    compare(bench, "Joining 10,000 tables of 10 rows", seconds, "read", *files)


def variables(bench: Bench) -> None:
    file, output = bench.scratch / "wide.csv", bench.scratch / "wide.nc"
    names = ",".join(f"v{i}" for i in range(4000))
    np.savetxt(file, waves(50, 4000), delimiter=",", header=names, comments="")
    bench.orrery("fit", "koopman", "m", file, *LINEAR)
    run = bench.orrery("forecast", "m", file, "--steps", 50, "-o", output)
    compare(bench, "Writing 4,000 NetCDF variables", run.seconds, "write", output)
    seconds = bench.orrery("project", "m", output).seconds
    compare(bench, "Reading and projecting them", seconds, "read", output)


def run(bench: Bench) -> None:
    bench.install("pandas", "xarray", "netCDF4")
    cases = (table, folder, variables)
    bench.run_cases({case.__name__: partial(case, bench) for case in cases})
