"""Default fits of noisy series, whose best forecast is known."""

import warnings

import numpy as np
import orrery
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from support import command, wave

FAMILIES = ["auto", "atlas", "cnm", "koopman"]
# Most of these series have little skill, and a fit says so.
pytestmark = pytest.mark.filterwarnings("ignore::orrery.OrreryWarning")


def ar(phi, rows, seed=0, shape=()):
    """A first-order autoregression of unit variance."""
    values = np.random.default_rng(seed).normal(size=(rows, *shape))
    for row in range(1, rows):
        values[row] = phi * values[row - 1] + np.sqrt(1 - phi**2) * values[row]
    return values


def rms(values, axis=None):
    return np.sqrt(np.mean(np.square(values), axis))


def weather(rows=3000):
    return pd.DataFrame(
        {"T": 280 + 2 * ar(0.99, rows), "p": 1e5 + 500 * ar(0.9, rows, seed=1)}
    )


def wake(rows, start=1.0):
    """The three amplitudes of a mean-field wake, from that radius to its cycle."""
    times = 0.1 * np.arange(rows)
    radius = 1 / np.sqrt(1 + (start**-2 - 1) * np.exp(-0.1 * times))
    turn = radius * np.exp(1j * (1.1 * times + 0.3 * np.cumsum(0.1 * radius**2)))
    return np.column_stack([turn.real, turn.imag, radius**2])


def two_wells(rows=8000, stay=0.9875):
    """Jumps with a time scale of -1 / log(2 stay - 1), seen through fast noise."""
    random = np.random.default_rng(3)
    well = np.cumsum(random.random(rows) > stay) % 2
    return (2.0 * well - 1)[:, None] * [1, 0.5] + 0.6 * random.normal(size=(rows, 2))


def fit(client, family, data, **options):
    return getattr(client, f"fit_{family}")(data, **options)


@pytest.mark.parametrize("family", ["auto", "atlas", "koopman"])
def test_columns_in_unlike_units_are_each_forecast_well(client, family):
    table = weather()
    model, starts = fit(client, family, table[:2400]), range(2400, 2990, 4)
    ours = [model.forecast(table[: row + 1], 5).states[-1] for row in starts]
    truth = table.to_numpy()[[row + 5 for row in starts]]
    assert all(rms(ours - truth, 0) < 1.05 * rms(table.to_numpy()[starts] - truth, 0))


@pytest.mark.parametrize("family", FAMILIES)
def test_the_unit_of_a_column_changes_nothing(client, family):
    tables = [weather(1200), weather(1200) * [1000, 1]]
    first, second = (fit(client, family, t, name=f"unit{t.size}") for t in tables)
    errors = [
        m.summary.validation.models[0].forecast.mean_error for m in (first, second)
    ]
    assert errors[0] == pytest.approx(errors[1], rel=1e-6)
    assert_allclose(
        first.forecast(tables[0], 9).states * [1000, 1],
        second.forecast(tables[1], 9).states,
        rtol=1e-7,
    )


@pytest.mark.parametrize("family", FAMILIES)
def test_intervals_and_ensembles_have_the_closed_form(client, family):
    values = ar(0.9, 20_000)
    values[-3:] = [2.4, 2.7, 3]
    model = fit(client, family, values)
    forecast = model.forecast(values, 60, level=0.9)
    runs = model.propagate(values, 60, members=4000, output="statistics")
    for lower, upper in (forecast.lower, forecast.upper), runs.quantiles.T[::2]:
        assert_allclose([lower[0], upper[0]], [2.7 - 0.72, 2.7 + 0.72], atol=0.25)
        assert_allclose([lower[-1], upper[-1]], [-1.645, 1.645], atol=0.35)


def test_the_autoregression_finds_each_columns_own_law(client):
    values = np.random.default_rng(0).normal(size=(20_000, 2))
    laws = np.array([[1.2, 0.5], [-0.5, 0], [0, 0.3]])
    for row in range(3, len(values)):
        values[row] += np.sum(laws * values[row - 3 : row][::-1], axis=0)
    found = client.fit_koopman(values, delays=1).arrays.baseline_coefficients
    assert_allclose(found[:3], laws, atol=0.03)
    assert_allclose(found[3:], 0, atol=0.03)


def test_a_wider_level_holds_a_narrower_one(client):
    model = client.fit_auto(weather())
    narrow, wide = (model.forecast(weather(), 20, level=p) for p in (0.5, 0.99))
    assert np.all((wide.lower < narrow.lower) & (narrow.lower < narrow.states))
    assert np.all((narrow.states < narrow.upper) & (narrow.upper < wide.upper))
    with pytest.raises(ValueError, match="level"):
        model.forecast(weather(), 20, level=90)


def test_statistics_of_several_rows_must_say_what_they_mean(client):
    values = ar(0.9, 500, shape=(2,))
    model = client.fit_koopman(values, delays=1, rank=2)
    with pytest.raises(ValueError, match="each_row"):
        model.propagate(values, 3, output="statistics")
    assert model.propagate(values, 3, output="statistics", each_row=True).members == 500


def test_evaluate_reports_coverage_and_errors_in_the_columns_units(client):
    table = weather(8000)
    score = (
        client.fit_auto(table[:5000])
        .evaluate(table[5000:], steps=1, starts=1000)
        .models[0]
    )
    assert 0.8 < score.forecast.coverage < 0.97
    errors = {column.name: column.error for column in score.forecast.columns}
    exact = {"T": 2 * np.sqrt(1 - 0.99**2), "p": 500 * np.sqrt(1 - 0.9**2)}
    assert errors == pytest.approx(exact, rel=0.2)


def test_no_praise_for_a_model_that_yesterday_beats(client):
    day = np.random.default_rng(0).normal(size=24)
    hours = pd.date_range("2020", periods=2400, freq="h")
    table = pd.DataFrame({"load": np.tile(day, 100) + 0.05 * ar(0, 2400)}, hours)
    model = client.fit_koopman(table[:2000], delays=2, rank=1)
    assert "no better than a baseline" in model.evaluate(table[2000:]).verdict
    assert rms(client.fit_auto(table).forecast(table, 24).states[:, 0] - day) < 0.05


def test_seasons_and_a_trend_are_put_back(client):
    months = pd.date_range("1990", periods=264, freq="MS")
    clean = 0.02 * np.arange(264) + np.array([3, 1, 0, 0, 2, 5, 9, 4, 1, 0, 0, 1] * 22)
    table = pd.DataFrame({"flow": clean + 0.2 * ar(0.3, 264)}, months)[:240]
    model = client.fit_koopman(table, seasons="cycle+trend")
    assert rms(model.forecast(table, 24).states[:, 0] - clean[240:]) < 0.12
    assert rms(model.forecast(table[:-5], 24).states[:, 0] - clean[235:-5]) < 0.12
    with pytest.raises(ValueError, match="dates"):
        model.forecast(table.to_numpy(), 24)


def test_a_field_on_the_globe_is_weighted_by_area(client):
    """Five polar rows hold more variance than the equator's, but less by area."""
    latitudes, steps = np.array([0, 84, 85, 86, 87, 88]), np.arange(300)[:, None, None]
    turns = np.where(latitudes == 0, 0.3, 0.7)[:, None] * steps + np.arange(8)
    places = {"lat": latitudes, "lon": 45 * np.arange(8)}
    field = xr.DataArray(np.sin(turns), places, ("time", "lat", "lon"))
    for scale, rate in (None, 0.3), ("none", 0.7):
        model = client.fit_koopman(field, rank=2, delays=1, scale=scale)
        assert abs(model.summary.spectrum[0].frequency) * 2 * np.pi == pytest.approx(
            rate, 0.02
        )


def test_the_stated_error_is_the_whole_fields(client):
    times, x = 0.0371 * np.arange(700)[:, None], np.linspace(0, 2 * np.pi, 1025)[1:]
    pulse = np.exp((np.cos(x - times) - 1) / 0.015**2)
    forecast = client.fit_koopman(pulse[:600]).forecast(pulse[:600], 20)
    error = rms(forecast.states - pulse[600:620]) / rms(pulse - pulse.mean(axis=0))
    assert error < 2 * np.max(forecast.validation_errors) + 1e-3


def test_a_start_in_the_transient_expects_its_own_error(client):
    values = wake(3000, start=0.01)
    model, spread = client.fit_koopman(values), np.sqrt(values.var(axis=0).sum())
    for row in 500, 700, 900, 2800:
        forecast = model.forecast(values[:row], 100)
        error = np.linalg.norm(forecast.states - values[row:][:100], axis=1) / spread
        assert error.max() < 3 * np.max(forecast.validation_errors)


@pytest.mark.parametrize("seed", range(4))
def test_the_guard_leaves_a_noisy_cycle_alone(client, seed):
    turns = np.outer(0.21 * np.arange(128), [1, 2, 3])[:, :, None]
    phases = np.outer([1, 2, 3], np.linspace(0, 9, 400))
    clean = np.sum([[1], [0.3], [0.1]] * np.sin(turns - phases), axis=1)
    noisy = np.random.default_rng(seed).normal(clean, 0.05 * clean.std())
    forecast = client.fit_atlas(noisy[:100]).forecast(noisy[:100], 28)
    assert rms(forecast.states - clean[100:]) < 0.08 * clean.std()


@pytest.mark.parametrize("family", FAMILIES)
def test_an_angle_is_forecast_across_its_seam(client, family, tmp_path):
    table = pd.DataFrame({"chi": (0.3 * ar(0.98, 3000)) % (2 * np.pi) - np.pi})
    fit(client, family, table, angles=["chi"]).export(tmp_path / "m.npz")
    states = (
        client.import_model("turns", tmp_path / "m.npz").forecast(table, 300).states
    )
    assert np.all((np.abs(states) > 2) & (np.abs(states) <= np.pi))


def test_a_declared_angle_has_its_own_time_scale(tmp_path):
    angles = (0.3 * ar(0.98, 20_000)) % (2 * np.pi) - np.pi
    header = "FIELDS time chi\nSET min_chi -pi\nSET max_chi pi"
    rows = np.column_stack([np.arange(len(angles)), angles])
    np.savetxt(tmp_path / "COLVAR", rows, header=header, comments="#! ")
    model = command(tmp_path, "fit", "koopman", "m", tmp_path / "COLVAR")
    assert model["koopman"]["spectrum"][0]["time_scale"] == pytest.approx(49.5, 0.2)


def test_complex_waves_keep_the_signs_of_their_frequencies(client):
    times, x = 0.1 * np.arange(150)[:, None], np.arange(9)
    waves = np.exp(1j * (2.1 * times + x)) + 0.7 * np.exp(-1j * (2.9 * times + 2 * x))
    model = client.fit_koopman(waves[:120], dt=0.1, rank=2)
    rates = [2 * np.pi * line.frequency for line in model.summary.spectrum]
    assert_allclose(sorted(rates), [-2.9, 2.1])
    assert_allclose(model.forecast(waves[:120], 30).states, waves[120:], atol=1e-8)


@pytest.mark.parametrize("columns", [1, 12])
def test_a_noisy_oscillation_keeps_its_amplitude(client, columns):
    clean = wave(3000, (columns,))
    noisy = np.random.default_rng(0).normal(clean[:600], 0.2 * clean.std())
    states = client.fit_koopman(noisy).forecast(noisy, 2400).states
    assert rms(states[-500:]) == pytest.approx(rms(clean), 0.03)
    assert rms(states[:300] - clean[600:900]) < 0.06 * rms(clean)


def test_slow_time_scales_converge_or_warn(client):
    values, exact = two_wells(), -1 / np.log(0.975)
    kernel = client.fit_koopman(
        values, features="nystroem:200", lag=10
    ).summary.spectrum
    assert kernel[0].real == pytest.approx(1, abs=1e-9)
    assert kernel[1].time_scale == pytest.approx(exact, 0.3)
    assert client.fit_cnm(values).summary.markov.time_scales[0] == pytest.approx(
        exact, 0.35
    )
    with pytest.warns(orrery.OrreryWarning, match="not converged"):
        client.fit_koopman(values, delays=1)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("wild", [-9999.5, 1e6])
def test_one_wild_value_is_named_and_left_out(client, family, wild):
    clean = wave(1520, (20,))
    values = np.random.default_rng(0).normal(clean[:1500], 0.01)
    values[700, 3] = wild
    with pytest.warns(orrery.OrreryWarning, match="row 700"):
        model = fit(client, family, values)
    assert rms(model.forecast(values, 20).states - clean[1500:]) < 0.3
    assert model.summary.validation.models[0].forecast.mean_error > 0.01


@pytest.mark.parametrize("family", FAMILIES)
def test_equal_spikes_at_the_start_are_left_out(client, family):
    values = np.random.default_rng(0).normal(wave(600, (20,)), 0.05)
    values[:3] = 150
    with pytest.warns(orrery.OrreryWarning, match="left out"):
        model = fit(client, family, values)
    assert model.summary.validation.baselines[1].forecast.mean_error == pytest.approx(
        1, 0.1
    )


def test_a_network_warns_of_noise_and_of_an_unfamiliar_start(client):
    with pytest.warns(orrery.OrreryWarning, match="no better than"):
        client.fit_cnm(ar(0, 2000, shape=(3,)))
    rise = 0.1 * np.arange(520) + 3 * np.sin(np.pi * np.arange(520) / 6)
    with pytest.warns(orrery.OrreryWarning, match="unlike"):
        client.fit_cnm(rise[:440]).forecast(rise, 1)


def test_a_trajectory_too_short_for_the_lag_is_named(client):
    with pytest.warns(orrery.OrreryWarning, match="give no pair"):
        client.fit_koopman([ar(0.9, 15), ar(0.9, 600)], lag=20)


def test_errors_at_boundaries_are_in_the_datas_unit(client):
    def error(factor):
        values = factor * (wake(600, start=0.1) + 0.1 * ar(0, 600, shape=(3,)))
        model = client.fit_atlas(values, clusters=4, rank=1, scale="standard")
        measures = model.evaluate(values).models[0].measures
        return {m.name: m.value for m in measures}["boundary_squared_error"]

    assert error(1000) == pytest.approx(1e6 * error(1))


def test_columns_in_another_order_cannot_be_mistaken(client):
    model = client.fit_koopman(weather())
    with pytest.warns(orrery.OrreryWarning, match="another order"):
        assert model.forecast(weather()[["p", "T"]], 1).columns == ["T", "p"]
    with warnings.catch_warnings(action="error"):
        model.forecast(weather(), 1)


def test_a_noisy_wake_still_grows_to_its_cycle(client):
    clean = wake(1500, start=0.02)
    noisy = np.random.default_rng(0).normal(clean, 0.05 * clean.std(axis=0))
    model = client.fit_atlas(noisy, effort=0.3)
    final = model.forecast(noisy[:500], steps=1500).states[-200:]
    assert_allclose(np.hypot(final[:, 0], final[:, 1]).mean(), 1, atol=0.03)


def test_an_atlas_with_delays_has_every_verb(client):
    series = np.sin(0.3 * np.arange(500))[:, None]
    model = client.fit_atlas(series[:400], form="polynomial", degree=1, delays=3)
    assert_allclose(
        model.forecast(series[:400], steps=100).states, series[400:], atol=1e-6
    )
    assert_allclose(model.project(series).residual, 0, atol=1e-12)
    with pytest.raises(ValueError, match="3 consecutive snapshots"):
        model.forecast(series[:2], steps=1)
