"""What the views hold, against NumPy and closed forms. No browser is needed."""

import json
import re
import struct
import subprocess

import numpy as np
import pytest
from support import DT, PROGRAM, ROOT, command, wave

SST = ROOT.parent / "shared/data/sst.mnmean.nc"


def draw(store, *words):
    """The views of a report by title; of equal titles, the first."""
    path = store / "drawn.html"
    command(store, *words, "-o", path)
    text = re.search(r'type="application/json">(.*?)</script>', path.read_text())
    sections = json.loads(text[1])["sections"]
    views = [view for section in sections for view in section["views"]]
    return {view["title"]: view for view in reversed(views)}


def fit(folder, family, states, *options):
    np.save(folder / "data.npy", states)
    return command(folder, "fit", family, family, folder / "data.npy", *options)


def trace(view, name, panel=0):
    return next(t for t in view["panels"][panel]["traces"] if t["name"] == name)


def image(panel):
    [drawn] = panel["traces"]
    shape = (-1, len(drawn["y"]), len(drawn["x"]))
    return np.array(drawn["values"], float).reshape(shape).squeeze()


def pulse(rows, points=48):
    x = np.linspace(0, 2 * np.pi, points, endpoint=False)
    return np.exp(8 * (np.cos(x - 0.0613 * np.arange(rows)[:, None]) - 1))


def test_the_global_spectrum_is_the_svds_and_local_bases_beat_it(tmp_path):
    states = pulse(500)
    fit(tmp_path, "atlas", states, "--clusters", 4, "--rank", 6, "--dynamics", "none")
    views = draw(tmp_path, "report", "atlas")
    energies = np.linalg.svd(states - states.mean(0), compute_uv=False) ** 2
    shares = energies / energies.sum()
    drawn = trace(views["POD spectrum"], "global")["y"]
    np.testing.assert_allclose(drawn, shares[:6], rtol=1e-3)
    left = trace(views["Error against rank"], "global")["y"]
    np.testing.assert_allclose(left[-1], np.sqrt(shares[6:].sum()), rtol=1e-2)

    truth, whole, local, _, whole_error, local_error = views["Reconstruction"]["panels"]
    assert truth["y"]["title"] == "time (steps)"
    np.testing.assert_allclose(image(truth), states[150:350], atol=1e-3)
    np.testing.assert_allclose(
        image(whole) - image(truth), image(whole_error), atol=2e-3
    )
    assert np.std(image(local_error)) < np.std(image(whole_error)) / 5
    scales = [panel["traces"][0]["scale"] for panel in (truth, whole, local)]
    assert scales == [0, 0, 0]
    assert whole_error["traces"][0]["scale"] == local_error["traces"][0]["scale"] == 1


def test_q_and_t_are_those_of_the_labels(tmp_path):
    labels = np.tile([0, 0, 2, 2, 2, 2, 0, 0, 5, 5], 50)
    np.save(tmp_path / "labels.npy", labels)
    states = np.stack([labels, labels**2], 1).astype(float)
    options = ["--labels", tmp_path / "labels.npy", "--order", 1, "--dt", 0.5]
    fit(tmp_path, "cnm", states, *options)
    views = draw(tmp_path, "report", "cnm")
    [q] = views["Transition probabilities Q"]["panels"]
    [t] = views["Transition times T"]["panels"]
    assert q["x"]["labels"] == ["0", "2", "5"]
    no = np.nan
    np.testing.assert_allclose(image(q), [[no, 0.5, 0.5], [1, no, no], [1, no, no]])
    np.testing.assert_allclose(image(t), [[no, 1.5, 1], [1.5, no, no], [1, no, no]])
    shares = views["Cluster shares"]
    np.testing.assert_allclose(trace(shares, "data")["y"], [0.4, 0.4, 0.2])
    # A path spends half of each jump nearer to either end.
    np.testing.assert_allclose(trace(shares, "model")["y"], [0.5, 0.3, 0.2], atol=0.06)


def test_a_waves_frequency_autocorrelation_and_forecast(store):
    rates = draw(store, "report", "koopman")["Frequencies and growth rates"]
    frequencies = sorted(rates["panels"][0]["traces"][0]["x"])
    np.testing.assert_allclose(frequencies, np.array([3, 6]) / (2 * np.pi), rtol=1e-4)

    views = draw(store, "report", "cnm", "koopman", "--on", "dataset:wave")
    correlation = trace(views["Autocorrelation"], "data")
    period = np.argmin(np.abs(np.array(correlation["x"]) - 2 * np.pi / 3))
    assert correlation["y"][period] > 0.98
    names = [line["name"] for line in views["Forecast error"]["panels"][0]["traces"]]
    assert names[:4] == ["cnm@1", "koopman@1", "nothing changes", "always the mean"]

    views = draw(store, "report", "koopman", "--on", "dataset:wave", "--steps", 30)
    expected = wave(31, (8, 6)) + wave(31, (8, 6)) ** 2
    for panel in views["Forecast"]["panels"]:
        np.testing.assert_allclose(image(panel), expected, atol=2e-3)


def test_the_fan_is_the_forecasts_interval(tmp_path):
    states = np.random.default_rng(0).normal(wave(600, (2,)), 0.2)
    fit(tmp_path, "koopman", states)
    data = tmp_path / "data.npy"
    view = draw(tmp_path, "report", "koopman", "--on", data, "--steps", 30)["Forecast"]
    bounds = tmp_path / "bounds.npz"
    options = ["--row", re.search(r"\d+", view["caption"])[0], "--interval", bounds]
    output = ["--steps", 30, "-o", tmp_path / "next.npy"]
    command(tmp_path, "forecast", "koopman", data, *options, *output)
    drawn = {line["kind"]: line["y"][1:] for line in view["panels"][1]["traces"]}
    for kind, name in ("band_edge", "lower"), ("band", "upper"):
        np.testing.assert_allclose(drawn[kind], np.load(bounds)[name][:, 1], atol=1e-5)


def test_eigenfunctions_with_delays_lie_at_their_own_snapshots(tmp_path):
    states = np.sin(3 * DT * np.arange(3000))
    fit(tmp_path, "koopman", states, "--delays", 5, "--rank", 2)
    view = draw(tmp_path, "report", "koopman")["Eigenfunctions"]
    real, imaginary = trace(view, "real part"), trace(view, "imaginary part")
    parts = np.array([real["y"], imaginary["y"]]).T
    mix = np.linalg.lstsq(parts, real["x"], rcond=None)[0]
    np.testing.assert_allclose(parts @ mix, real["x"], atol=5e-3)
    np.testing.assert_allclose(np.hypot(*parts.T), 1, atol=5e-3)


def test_a_scaled_model_is_drawn_in_the_users_units_after_an_export(tmp_path):
    states = wave(300, (3,)) * [1e-3, 1, 1e5] + [0, 273, 0]
    options = ["--scale", "standard", "--clusters", 2, "--rank", 2]
    fit(tmp_path, "atlas", states, *options)
    command(tmp_path, "export", "atlas", "-o", tmp_path / "model.npz")
    command(tmp_path, "import", "copy", tmp_path / "model.npz")
    (tmp_path / "data.npy").unlink()
    views = draw(tmp_path, "report", "copy")
    assert views == draw(tmp_path, "report", "atlas")
    for column in range(3):
        for name in ("truth", "local bases"):
            drawn = trace(views["Reconstruction"], name, 2 * column)["y"]
            error = (drawn - states[:, column]) / states[:, column].std()
            assert np.abs(error).max() < 1e-3


def test_models_share_axes_in_a_comparison(tmp_path):
    for overlap in (1, 1.5):
        options = ["--clusters", 4, "--rank", 4, "--dynamics", "none"]
        fit(tmp_path, "atlas", pulse(300), *options, "--overlap", overlap)
    views = draw(tmp_path, "report", "atlas@1", "atlas@2")
    assert ["overlap", "1", "1.5"] in views["The models"]["table"]
    tight, wide = views["Error against rank"]["panels"][0]["traces"]
    assert (tight["name"], wide["name"]) == ("atlas@1", "atlas@2")
    assert tight["y"][-1] < wide["y"][-1]


def test_a_sweep_rings_its_elbow(tmp_path):
    np.save(tmp_path / "data.npy", pulse(400))
    words = ["sweep", "atlas", tmp_path / "data.npy", "--clusters", "1,2,4,8,12"]
    result = command(tmp_path, *words, "--rank", 3)["atlas"]
    curve, ring = draw(tmp_path, *words, "--rank", 3)["BIC against K"]["panels"][0][
        "traces"
    ]
    assert ring["x"] == [result["suggested_clusters"]]
    np.testing.assert_allclose(curve["y"], [r["bic"] for r in result["rows"]], 1e-5)


@pytest.mark.parametrize("family", ["atlas", "cnm", "koopman"])
@pytest.mark.parametrize("shape", [(), (2,), (40,), (2, 30), (3, 5, 6), (6, 5, 6)])
@pytest.mark.parametrize("kind", [float, complex])
def test_every_shape_of_state_is_drawn(tmp_path, family, shape, kind):
    states = wave(60, shape).astype(kind)
    if kind is complex:
        states += 1j * wave(60, shape, first=5)
    fit(tmp_path, family, states)
    views = draw(tmp_path, "report", family, "--on", tmp_path / "data.npy")
    assert "Forecast error" in views
    assert any(view["frames"] for view in views.values())


def test_a_broken_sample_is_named_and_a_missing_one_is_not_needed(store, tmp_path):
    command(store, "export", "atlas", "-o", tmp_path / "model.npz")
    arrays = dict(np.load(tmp_path / "model.npz"))
    bare = {k: v for k, v in arrays.items() if not k.startswith("sample_")}
    np.savez(tmp_path / "bare.npz", **bare)
    np.savez(tmp_path / "broken.npz", **arrays | {"sample_charts": np.array([7])})
    for name in ("bare", "broken"):
        command(tmp_path, "import", name, tmp_path / f"{name}.npz")
    assert "POD spectrum" in draw(tmp_path, "report", "bare")
    kept = tmp_path / "kept.html"
    kept.write_text("mine")
    line = [PROGRAM, "--store", tmp_path, "report", "broken", "-o", kept]
    outcome = subprocess.run(line, capture_output=True, text=True, check=False)
    assert outcome.returncode == 2
    assert "sample_charts" in outcome.stderr
    assert kept.read_text() == "mine"


def save_netcdf(path, axes, name, unit, field):
    """A classic file of doubles. `axes` maps names to a unit and coordinates."""

    def words(*numbers):
        return struct.pack(f">{len(numbers)}i", *numbers)

    def text(string):
        return words(len(string)) + string.encode() + bytes(-len(string) % 4)

    variables = [(key, [i], *axis) for i, (key, axis) in enumerate(axes.items())]
    variables.append((name, range(len(axes)), unit, field))
    head = b"CDF\1" + words(0, 10, len(axes))
    head += b"".join(text(key) + words(len(axis[1])) for key, axis in axes.items())
    head += words(0, 0, 11, len(variables))
    body, start = b"", 1024
    for key, over, units, values in variables:
        head += text(key) + words(len(over), *over, 12, 1) + text("units") + words(2)
        head += text(units) + words(6, 8 * values.size, start + len(body))
        body += values.astype(">f8").tobytes()
    path.write_bytes(head.ljust(start, b"\0") + body)


def made_ocean(folder):
    """Seasons on the public file's grid, with as much land."""
    months, north = np.arange(36), np.arange(88, -90, -2)
    field = np.cos(np.pi * months[:, None] / 6 + north / 90) * north / 20
    field = np.repeat(field, 180, axis=1)
    field[:, 3000 : 3000 + 5032] = np.nan
    axes = {
        "time": ("days since 2000-01-01", 365.25 / 12 * months),
        "lat": ("degrees_north", north),
        "lon": ("degrees_east", np.arange(0, 360, 2)),
    }
    save_netcdf(folder / "sst.nc", axes, "sst", "degC", field)
    return folder / "sst.nc"


@pytest.mark.parametrize("public", [False, True])
def test_sea_temperatures_have_coordinates_units_and_blank_land(tmp_path, public):
    if public and not SST.exists():
        pytest.skip("the public data is not here")
    command(tmp_path, "fit", "koopman", "sst", SST if public else made_ocean(tmp_path))
    views = draw(tmp_path, "report", "sst")
    mode = views["Modes"]["panels"][0]
    assert (mode["x"]["title"], mode["y"]["title"]) == ("lon (°E)", "lat (°N)")
    assert mode["traces"][0]["y"][0] == 88
    assert np.isnan(image(mode)).sum() == 5032
    assert float(views["The strongest modes"]["table"][1][2]) == pytest.approx(1, 0.01)


def test_a_parametric_network_is_drawn_at_one_parameter(tmp_path):
    files = [tmp_path / "small.npy", tmp_path / "large.npy"]
    np.save(files[0], wave(200, (2,)))
    np.save(files[1], 3 * wave(300, (2,)))
    options = ["--clusters", 8, "--order", 1, "--parameters", "1,3"]
    command(tmp_path, "fit", "cnm", "both", *files, *options)
    for words in ([], ["--on", files[0], "--parameter", 1]):
        path = draw(tmp_path, "report", "both", *words)["A path beside the truth"]
        size = np.std(trace(path, "model")["y"]) / np.std(trace(path, "truth")["y"])
        assert size == pytest.approx(1, abs=0.15)


def test_a_parametric_networks_shares_are_those_at_its_parameter(tmp_path):
    angles = np.arange(3000) * 0.1
    files = [tmp_path / "even.npy", tmp_path / "uneven.npy"]
    for file, turned in zip(
        files, (angles, angles + 0.8 * np.sin(angles)), strict=True
    ):
        np.save(file, np.stack([np.cos(turned), np.sin(turned)], 1))
    options = ["--clusters", 6, "--order", 1, "--parameters", "1,2"]
    command(tmp_path, "fit", "cnm", "both", *files, *options)
    command(tmp_path, "export", "both", "-o", tmp_path / "both.npz")
    labels = np.load(tmp_path / "both.npz")["labels"].reshape(2, -1)
    for i, file in enumerate(files):
        views = draw(tmp_path, "report", "both", "--on", file, "--parameter", i + 1)
        shares = trace(views["Cluster shares"], "data")["y"]
        np.testing.assert_allclose(shares, np.bincount(labels[i]) / 3000, rtol=1e-3)


def test_probabilities_settle_in_the_basin_that_they_start_in(tmp_path):
    files = [tmp_path / "here.npy", tmp_path / "far.npy"]
    for file, center in zip(files, (0, 100), strict=True):
        np.save(file, center + np.random.default_rng(0).normal(size=(400, 2)))
    command(tmp_path, "fit", "cnm", "two", *files, "--clusters", 6, "--order", 1)
    view = draw(tmp_path, "report", "two")["Relaxation to the stationary state"]
    distances = view["panels"][0]["traces"][0]["y"]
    assert distances[0] > 0.3
    assert distances[-1] < 1e-3
    assert "inf" not in view["caption"]


def test_an_outlier_that_the_fit_set_aside_is_not_drawn(tmp_path):
    states = wave(1000, (20,))
    states[500, 3] = 1e6
    fit(tmp_path, "atlas", states, "--dynamics", "none")
    command(tmp_path, "export", "atlas", "-o", tmp_path / "atlas.npz")
    arrays = np.load(tmp_path / "atlas.npz")
    assert arrays["labels"][500] == -1
    variances = np.linalg.eigvalsh(np.cov(np.delete(states, 500, 0).T))[::-1]
    np.testing.assert_allclose(arrays["sample_shares"], variances[:2] / variances.sum())
    for part in ("sample_", "sample_piece_"):
        offsets = states[arrays[part + "rows"]] - arrays["sample_origin"]
        points = offsets @ arrays["sample_axes"].T
        np.testing.assert_allclose(arrays[part + "points"], points, atol=1e-9)


def test_a_comparison_keeps_the_datas_curve_and_one_clock(tmp_path):
    states = wave(400, (4,))
    fit(tmp_path, "cnm", states, "--clusters", 6, "--order", 1)
    fit(tmp_path, "cnm", states, "--clusters", 6, "--order", 1, "--dt", 0.1)
    on = ["--on", tmp_path / "data.npy", "--steps", 20]
    scores = command(tmp_path, "evaluate", "cnm@1", "cnm@2", *on)["models"]
    assert scores[0]["forecast"]["horizon"] == scores[1]["forecast"]["horizon"]
    [panel] = draw(tmp_path, "report", "cnm@1", "cnm@2", *on)["Forecast error"][
        "panels"
    ]
    assert "steps" not in panel["x"]["title"]

    fit(tmp_path, "cnm", states, "--clusters", 9, "--order", 1, "--dt", 0.1)
    [panel] = draw(tmp_path, "report", "cnm@2", "cnm@3", *on)["Autocorrelation"][
        "panels"
    ]
    assert [line["name"] for line in panel["traces"]] == ["data", "cnm@2", "cnm@3"]
