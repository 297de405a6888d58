"""Estimates on systems whose truth is known."""

import json
import os
import subprocess
import warnings
from pathlib import Path

import numpy as np
import orrery
import pandas as pd
import pytest
from scipy.integrate import solve_ivp
from scipy.linalg import solve_discrete_are
from support import PROGRAM, examples

pytestmark = pytest.mark.filterwarnings("error::orrery.OrreryWarning")


def quietly(call, *arguments, **options):
    with warnings.catch_warnings(action="ignore"):
        return call(*arguments, **options)


def lorenz(rows, rho=28):
    def rate(_, s):
        return [
            10 * (s[1] - s[0]),
            s[0] * (rho - s[2]) - s[1],
            s[0] * s[1] - 8 / 3 * s[2],
        ]

    times = 10 + 0.02 * np.arange(rows)
    span = (0, times[-1])
    return solve_ivp(rate, span, [1, 2, 20], "DOP853", times, rtol=1e-9).y.T


def noisy(values, deviation, seed=0):
    return np.random.default_rng(seed).normal(values, deviation)


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


@pytest.fixture(scope="module")
def chaos(client):
    states = lorenz(4200)
    return quietly(client.fit_atlas, states[:3000]), states[3000:]


def test_one_column_gives_the_whole_of_a_chaotic_state(chaos):
    model, truth = chaos
    found = model.estimate(noisy(truth[:, 0], 0.4), [0])
    assert rms((found.states - truth)[200:]) < 0.25
    assert np.mean((found.lower < truth) & (truth < found.upper)) > 0.8
    assert found.sensors[0].noise == pytest.approx(0.4, rel=0.25)
    assert not found.lost.any()


def test_a_jump_is_noticed_and_recovered_from(chaos):
    model, truth = chaos
    truth = np.roll(truth, 600, axis=0)
    with pytest.warns(orrery.OrreryWarning, match="lost track .* first at row 60[01]"):
        found = model.estimate(noisy(truth[:, [0, 2]], 0.4), [0, 2])
    assert not found.lost[620:].any()
    assert rms((found.states - truth)[700:]) < 0.2


@pytest.mark.parametrize("fault", ["jumps", "sticks", "drifts", "is always off"])
def test_a_wrong_sensor_is_flagged_and_does_not_drag_the_estimate(chaos, fault):
    model, truth = chaos
    readings, rows = noisy(truth, 0.4), np.arange(len(truth))
    readings[:, 1] = {
        "jumps": readings[:, 1] + 5 * (rows > 300),
        "sticks": readings[np.minimum(rows, 300), 1],
        "drifts": readings[:, 1] + rows / 150,
        "is always off": readings[:, 1] + 5,
    }[fault]
    found = quietly(model.estimate, readings)
    assert [sensor.flagged for sensor in found.sensors] == [False, True, False]
    assert found.ignored[700:, 1].mean() > 0.8
    assert rms((found.states - truth)[700:]) < 0.2


def test_smoothing_denoises_a_recording_and_fills_its_gaps(client):
    truth = lorenz(2500)
    recording = noisy(truth, 0.4)
    model = quietly(client.fit_atlas, recording)
    recording[1000:1030] = recording[::9, 1] = np.nan
    errors = model.estimate(recording, smooth=True).states - truth
    assert rms(errors) < 0.12
    assert rms(errors[1000:1030]) < 0.3


def test_a_fitted_linear_system_has_the_error_of_the_true_kalman_filter(client):
    random = np.random.default_rng(1)
    step = 0.95 * np.linalg.qr(random.normal(size=(4, 4)))[0]
    states = random.normal(size=(12000, 4))
    for t in range(1, len(states)):
        states[t] += step @ states[t - 1]
    model = quietly(client.fit_koopman, states[:9000])
    truth = states[9000:]
    readings = noisy(truth[:, :2], 0.5)
    seen, noise = np.eye(4)[:2], 0.25 * np.eye(2)
    before = solve_discrete_are(step.T, seen.T, np.eye(4), noise)
    gain = before @ seen.T @ np.linalg.inv(seen @ before @ seen.T + noise)
    expected = np.zeros_like(truth)
    for t, reading in enumerate(readings):
        ahead = step @ expected[t - 1]
        expected[t] = ahead + gain @ (reading - seen @ ahead)
    found = model.estimate(readings, [0, 1], noise=0.5)
    assert rms((found.states - expected)[50:]) < 0.1 * rms(expected - truth)
    after = before - gain @ seen @ before
    np.testing.assert_allclose(found.spread[-1], np.sqrt(np.diag(after)), rtol=0.06)


@pytest.mark.parametrize(("family", "within"), [("atlas", 0.3), ("cnm", 3)])
def test_a_parameter_is_estimated_unless_it_is_given(client, family, within):
    values = [26, 30, 38, 42]
    runs = [lorenz(1500, rho) for rho in values]
    model = quietly(getattr(client, f"fit_{family}"), runs, parameters={"rho": values})
    readings = noisy(lorenz(500, 35)[:, [0, 2]], 0.4)
    found = quietly(model.estimate, readings, [0, 2])
    assert found.parameter_estimates[0].name == "rho"
    assert found.parameters[250:].mean() == pytest.approx(35, abs=within)
    told = quietly(model.estimate, readings[:9], [0, 2], parameter=34)
    again = quietly(model.estimate, readings[9:20], resume=told.resume)
    np.testing.assert_allclose(again.parameters, 34)


def test_inputs_drive_an_estimate_its_forecast_and_a_resumed_run(client):
    heat = np.random.default_rng(2).normal(size=900)
    rod = np.zeros((900, 3))
    for t in range(1, 900):
        near, middle, far = rod[t - 1]
        rod[t] = [0.6 * near + heat[t], 0.7 * middle + near / 4, 0.8 * far + middle / 5]
    frame = pd.DataFrame(rod, columns=["near", "middle", "far"]).assign(heat=heat)
    model = quietly(client.fit_koopman, frame[:600], inputs=["heat"])
    readings = frame[["heat", "far"]][600:800].assign(far=noisy(rod[600:800, 2], 0.05))
    found = quietly(model.estimate, readings, steps=20, future_inputs=heat[800:820])
    assert rms((found.states - rod[600:820])[100:]) < 0.01
    row = quietly(
        model.estimate, {"Far": rod[800, 2], "heat": heat[800]}, resume=found.resume
    )
    assert rms(row.states - rod[800]) < 0.01
    with pytest.raises(ValueError, match="has inputs"):
        model.estimate(readings[["far"]])

    run = model.forecast(frame[:600], 1, future_inputs=heat[600:601])
    for t in range(601, 610):
        run = model.forecast(steps=1, resume=run.resume, future_inputs=heat[t : t + 1])
    np.testing.assert_allclose(run.states[0], rod[609], atol=1e-6)
    with pytest.raises(ValueError, match="future_inputs"):
        model.forecast(steps=1, resume=run.resume)


def test_dates_place_readings_in_their_season_and_across_gaps(client):
    dates = pd.date_range("1990-01-01", periods=400, freq="MS")
    phase = 2 * np.pi * np.arange(400)[:, np.newaxis] / 12 + [0, 1]
    values = noisy(10 * np.sin(phase), 0.3)
    frame = pd.DataFrame(values, dates, ["sea", "air"])
    model = quietly(client.fit_koopman, frame[:300], seasons="cycle")
    later = frame[["sea"]][306:]
    found = quietly(model.estimate, later.drop(later.index[10:15]))
    np.testing.assert_array_equal(found.dates, later.index)
    assert rms(found.states - values[306:]) < 0.5

    first = model.estimate(later[:10])
    rest = model.estimate(later[15:], resume=first.resume)
    np.testing.assert_allclose(rest.states, found.states[15:], atol=1e-6)
    with pytest.raises(ValueError, match="steps after the reading before"):
        model.estimate(later[:10], resume=first.resume)

    with pytest.warns(orrery.OrreryWarning, match="taken to follow"):
        assert (
            rms(model.estimate(values[300:], ["sea", "air"]).states - values[300:])
            < 0.5
        )
    with pytest.raises(ValueError, match="no dates"):
        model.estimate(values[306:], ["sea", "air"])


def test_an_angle_is_read_the_short_way_round(client):
    turn = 0.2 * np.arange(700)
    truth = np.stack([np.degrees(turn) % 360, np.sin(turn + 1)], axis=1)
    model = quietly(client.fit_koopman, truth[:500], angles=["0"])
    found = model.estimate(noisy(truth[500:, 0], 5) % 360, [0], noise=5)
    errors = (found.states - truth[500:])[50:]
    assert rms((errors[:, 0] + 180) % 360 - 180) < 2
    assert rms(errors[:, 1]) < 0.04


def test_sensors_avoid_masked_points_and_read_complex_ones(client, tmp_path):
    x, t = np.arange(24).reshape(4, 6), np.arange(500)[:, np.newaxis, np.newaxis]
    field = np.exp(1j * (0.5 * x - 0.2 * t)) + 0.5 * np.exp(1j * (x + 0.31 * t))
    field[:, 0, :3] = np.nan
    model = quietly(client.fit_koopman, field[:400])
    placed = model.sensors(2)
    assert placed.points.min() > 2
    truth = field[400:]
    found = model.estimate(truth.reshape(100, -1)[:, placed.points], placed, noise=0.01)
    np.testing.assert_allclose(found.states[20:], truth[20:], atol=0.01)
    np.testing.assert_allclose(model.estimate(truth).states[20:], truth[20:], atol=0.01)
    page = model.report(tmp_path / "twin.html", truth, sensors=2).read_text()
    assert "Error of the estimate" in page


def test_the_manuals_example(chaos):
    model, truth = chaos
    names = {"model": model, "stream": noisy(truth[:200, :2], 0.4), "points": [0, 1]}
    (example,) = examples("sensors.md", "python")
    exec(example, names)
    assert rms(names["found"].states - truth[199:210]) < 0.5


def test_the_demo_follows_a_chaotic_field(tmp_path):
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    printed = subprocess.check_output(
        [PROGRAM, "demo", "twin", "--json"], env=environment
    )
    result = json.loads(printed)
    assert result["error"] < 0.1 * result["static_error"]
    assert result["coverage"] > 0.75
    assert "Error of the estimate" in Path(result["report"]).read_text()
