"""Every verb of every family, against closed forms and the command line."""

import inspect
import json

import numpy as np
import orrery
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import DT, FAMILIES, command, wave

quietly = pytest.mark.filterwarnings("ignore::orrery.OrreryWarning")


@pytest.mark.parametrize("family", ["atlas", "koopman"])
def test_a_forecast_continues_the_wave(models, family):
    forecast = models[family].forecast(wave(7, first=600), 20)
    assert_allclose(forecast.states, wave(20, first=607), atol=1e-3)
    assert_allclose(forecast.times, DT * np.arange(1, 21))
    assert forecast.diverged_at_step is None
    assert np.asarray(forecast) is forecast.states
    assert forecast.states.flags.writeable


@quietly
def test_the_command_line_gets_the_same_numbers(model, store, tmp_path):
    file, out = tmp_path / "wave.npy", tmp_path / "out.npy"
    data = wave(600)
    np.save(file, data)
    flags = [f"--{name}={value}" for name, value in FAMILIES[model.family].items()]
    command(store, "fit", model.family, "twin", file, "--dt", DT, *flags)

    command(store, "forecast", "twin", file, "--steps=9", "-o", out)
    assert_array_equal(model.forecast(data, 9).states, np.load(out))
    command(store, "propagate", "twin", file, "--row=5", "--steps=9", "-o", out)
    assert_array_equal(model.propagate(data, 9, row=5).states, np.load(out))
    projected = command(store, "project", "twin", file)
    assert model.project(data).mean_squared_error == projected["mean_squared_error"]
    scored = command(store, "evaluate", "twin", "--on", file, "--steps=10")["models"]
    errors = model.evaluate(data, 10).forecast.mean_errors
    assert_array_equal(errors, scored[0]["forecast"]["mean_errors"])


def test_summary_and_arrays(models):
    summary = models["koopman"].summary
    assert summary.rank == 2
    assert summary.layout.dt == DT
    assert_allclose([abs(line.frequency) for line in summary.spectrum], 3 / 2 / np.pi)
    eigenvalues = models["koopman"].arrays["eigenvalues"]
    assert_allclose(np.sort_complex(eigenvalues), np.exp([-3j * DT, 3j * DT]))
    assert models["cnm"].summary.cluster_sizes.sum() == 600
    assert_allclose(models["atlas"].arrays.centroids[0], wave(600).mean(0).ravel())
    with pytest.raises(AttributeError, match="no 'rnak', only .*rank"):
        _ = summary.rnak


def test_each_start_is_a_member(models):
    starts = wave(5, first=700)
    ensemble = models["koopman"].propagate(starts, 8)
    truth = [wave(8, first=701 + i) for i in range(5)]
    assert_allclose(ensemble.states, truth, atol=1e-6)
    spread = models["koopman"].propagate(
        starts, 8, output="statistics", quantiles=[0.5], each_row=True
    )
    assert_allclose(spread.mean, np.mean(truth, axis=0), atol=1e-6)
    assert_allclose(spread.quantiles[:, 0], np.median(truth, axis=0), atol=1e-6)


@quietly
def test_a_cnm_needs_no_start(models):
    assert models["cnm"].propagate(steps=7, members=3).states.shape == (3, 7, 3, 4)
    shares = models["cnm"].propagate(wave(1), 7, output="probabilities").probabilities
    assert_allclose(shares.sum(axis=1), np.ones(7))


def test_reconstruct_reverses_project(models):
    data = wave(40, first=900)
    seen = models["atlas"].project(data, reconstruction=True)
    assert_allclose(seen.reconstruction, data, atol=1e-9)
    states = models["atlas"].reconstruct(seen.cluster, seen.coordinates)
    assert_allclose(states, data, atol=1e-9)


def test_other_arrays_are_not_taken_for_the_training_data(client):
    runs = [wave(200, first=first) for first in (0, 300, 600, 900)]
    model = client.fit_koopman(runs[:2], name="runs", dt=DT, **FAMILIES["koopman"])
    assert not model.evaluate(runs[2:], 20).warnings


@quietly
def test_models_are_scored_side_by_side(models):
    score = models["koopman"].evaluate(wave(200, first=600), 20, beside=[models["cnm"]])
    assert [each.family for each in score.models] == ["koopman", "cnm"]
    assert score.forecast.mean_error < 1e-6 < score.models[1].forecast.mean_error
    assert len(score.baselines) == 3


@quietly
def test_exports_pass_between_python_and_the_command_line(
    client, model, store, tmp_path
):
    ours, theirs = tmp_path / "ours.npz", tmp_path / "theirs.npz"
    model.export(ours)
    command(store, "import", "copy", ours)
    command(store, "export", "copy", "-o", theirs)
    copy = client.import_model("copy", theirs)
    assert json.loads(np.load(ours)["metadata"].tobytes())["name"] == model.name
    assert_array_equal(copy.forecast(wave(1), 5), model.forecast(wave(1), 5))


@quietly
def test_an_attached_equation_replaces_learned_dynamics(client):
    data = wave(200)
    learned = client.fit_atlas(data, dt=0.5, clusters=1, rank=2, degree=1)
    decay = learned.attach(
        b=np.zeros((1, 2)), A=-np.eye(2)[None], B=np.zeros((1, 2, 2, 2))
    )
    assert decay.version == learned.version + 1
    assert not {"step_linear", "validation_errors"} & set(decay.arrays)
    start = learned.project(data[-1:]).coordinates
    later = decay.forecast(data, 4, output="coordinates").coordinates
    assert_allclose(later[-1], np.exp(-2) * start[0], rtol=1e-9)


@quietly
def test_options_that_are_arrays(client):
    labels = np.tile([0, 0, 2, 2, 5, 5], 20)
    network = client.fit_cnm(labels * 1.5, labels=labels, order=1)
    assert_array_equal(network.summary.cluster_names, [0, 2, 5])

    data = wave(200)
    linear = client.fit_koopman(data, delays=1, observable=2 * data[:, 0, 0])
    forecast = linear.forecast(data, 5, output="observable")
    assert_allclose(forecast.states, 2 * wave(5, first=200)[:, 0, 0], atol=1e-6)

    weights = np.arange(1, 13).reshape(3, 4)
    atlas = client.fit_atlas(data, clusters=1, rank=2, dynamics="none", weights=weights)
    basis = atlas.arrays.bases[0]
    assert_allclose(basis * weights.ravel() @ basis.T, np.eye(2), atol=1e-9)


@quietly
def test_a_sweep(client):
    found = client.sweep(
        "atlas", wave(300), clusters=range(1, 4), rank=1, test=wave(50, first=300)
    )
    assert [row.clusters for row in found.rows] == [1, 2, 3]
    assert found.held_out_snapshots == 50


def test_stored_data_versions_and_aliases(client):
    assert client.add_dataset("kept", wave(100), dt=DT).snapshots == 100
    first, second = (client.fit_koopman("kept", name="v", lag=k) for k in (1, 2))
    first.set_alias("best")
    assert [client.model(name).version for name in ("v@best", "v")] == [1, 2]
    assert_allclose(second.forecast("kept", 1).states, wave(1, first=101), atol=1e-6)
    with pytest.raises(ValueError, match="best"):
        first.delete()
    second.delete()
    assert [each.version for each in client.models() if each.name == "v"] == [1]
    assert "kept" in [each.name for each in client.datasets()]
    client.delete_dataset("kept")
    with pytest.raises(LookupError, match="kept"):
        first.project("kept")


@quietly
def test_divergence_warns_at_the_callers_line(client):
    doubling = client.fit_koopman(2.0 ** np.arange(20), delays=1, center=False)
    with pytest.warns(orrery.OrreryWarning, match="diverged at step") as caught:
        forecast = doubling.forecast(1.0, 2000)
    assert caught[-1].filename == __file__
    assert len(forecast.states) == forecast.diverged_at_step - 1
    assert np.isfinite(forecast.states).all()


@pytest.mark.parametrize("family", FAMILIES)
def test_every_named_argument_is_a_field(family):
    named = set(inspect.signature(getattr(orrery.Client, f"fit_{family}")).parameters)
    request = orrery._wire.new("FitRequest")
    fields = getattr(request, family).DESCRIPTOR.fields_by_name
    assert named - set(fields) == {"self", "data", "name", "dt", "seed", "options"}


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"clusers": 3}, TypeError, "no option 'clusers', only clusters"),
        ({"clusters": 2.5}, TypeError, "clusters cannot be 2.5"),
        ({"clusters": -1}, ValueError, "clusters.* -1"),
        ({"dt": -1}, ValueError, "dt"),
        ({"name": "no good"}, ValueError, "no good"),
    ],
)
def test_a_bad_option_is_named(client, options, error, message):
    with pytest.raises(error, match=message):
        client.fit_atlas(wave(50), **options)


def test_a_report_of_models_and_of_a_sweep(client, models, tmp_path):
    path = tmp_path / "report.html"
    beside = [models["koopman"]]
    assert models["cnm"].report(path, wave(100), beside=beside, dt=DT) == path
    page = path.read_text()
    for title in ("Network", "Eigenvalues", "Forecast error"):
        assert f'"title":"{title}"' in page

    with pytest.raises(LookupError):
        models["cnm"].report(path, beside=["absent"])
    assert path.read_text() == page
    assert list(tmp_path.iterdir()) == [path]

    client.sweep("atlas", wave(300), clusters=[1, 2, 3, 4], rank=1, report=path)
    assert '"title":"BIC against K"' in path.read_text()


@pytest.mark.parametrize("kind", [np.real, np.asarray])
def test_the_modes_of_a_wide_field_with_a_mask_are_its_waves(kind, tmp_path):
    shape = np.exp(1j * np.linspace(0, 9, 70_000))
    shape[[3, 4, 40_000, -1]] = np.nan
    np.save(tmp_path / "wave.npy", kind(np.exp(0.3j * np.arange(40))[:, None] * shape))
    command(tmp_path, "fit", "koopman", "m", tmp_path / "wave.npy", "--delays=1")
    command(tmp_path, "export", "m", "-o", tmp_path / "m.npz")
    with np.load(tmp_path / "m.npz") as arrays:
        mode = arrays["modes"][arrays["eigenvalues"].imag.argmax()]
    assert_allclose(mode / mode[0], shape, atol=1e-8)
