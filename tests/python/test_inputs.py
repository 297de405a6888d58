"""Data as users hold it gives what a plain array gives."""

import io
import json
import subprocess
import sys

import numpy as np
import orrery
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from support import DT, PROGRAM, wave

NAMES = ["lift", "drag", "T"]
VALUES = wave(120, (3,))
FUTURE = wave(4, (3,), first=120)
TIMES = 50 + DT * np.arange(120)
FRAME = pd.DataFrame(VALUES, columns=NAMES)
DATES = pd.date_range("2020-03-01", periods=120, freq="6h")


def fit(client, data, **options):
    return client.fit_koopman(data, delays=1, **options)


def saved_and_read(frame):
    return pd.read_csv(io.StringIO(frame.to_csv()))


@pytest.mark.parametrize(
    ("data", "dt"),
    [
        (VALUES.tolist(), None),
        (np.asfortranarray(VALUES), None),
        (VALUES.astype(">f4"), None),
        (FRAME, None),
        (FRAME.astype("Float64"), None),
        (FRAME.set_axis(TIMES), DT),
        (FRAME.set_axis(TIMES.astype(np.float32)), DT),
        (FRAME.assign(t=TIMES), DT),
        (saved_and_read(FRAME.assign(**{"Time (s)": TIMES})), DT),
        (FRAME.set_axis(DATES), 21600),
        (FRAME.set_axis(DATES.tz_localize("UTC").tz_convert("CET")), 21600),
        (FRAME.set_axis(DATES.to_period("h")), 21600),
        (FRAME.set_axis(DATES - DATES[0]), 21600),
        (FRAME.assign(when=DATES), 21600),
        (saved_and_read(FRAME.assign(date=DATES)), 21600),
        (xr.DataArray(VALUES), None),
        (xr.DataArray(VALUES.T, {"time": TIMES}, ("x", "time")), DT),
        (xr.DataArray(VALUES.T, {"day": DATES}, ("x", "day")), 21600),
        (
            xr.DataArray(
                VALUES,
                {"time": xr.date_range("2000", periods=120, calendar="360_day")},
                ("time", "x"),
            ),
            86400,
        ),
    ],
)
def test_the_values_and_the_step_are_found(client, data, dt):
    model = fit(client, data, rank=2)
    assert model.summary.layout.dt == (dt and pytest.approx(dt, rel=1e-5))
    assert_allclose(model.forecast(data, 4).states, FUTURE, atol=1e-5)


def test_columns_match_by_name(client):
    model = fit(client, FRAME)
    assert model.summary.layout.names == NAMES
    turned = FRAME[NAMES[::-1]]
    labelled = xr.DataArray(turned.values, {"v": NAMES[::-1]}, ("time", "v"))
    for start in (turned, turned.iloc[-1], labelled, labelled.isel(time=-1)):
        with pytest.warns(orrery.OrreryWarning, match="another order"):
            assert_allclose(model.forecast(start, 4).states, FUTURE, atol=1e-9)
    with pytest.raises(ValueError, match="drag"):
        model.forecast(FRAME.rename(columns={"drag": "thrust"}), 4)


def test_one_state_needs_no_time_axis(models):
    state = wave(1)[0]
    for start in (state, state.ravel(), [state], state.tolist(), xr.DataArray(state)):
        states = models["koopman"].forecast(start, 3).states
        assert_allclose(states, wave(3, first=1), atol=1e-9)


def test_a_scalar_series_with_delays(client):
    series = pd.Series(VALUES[:, 0], TIMES)
    model = client.fit_koopman(series, delays=4)
    assert_allclose(model.forecast(series, 4).states, FUTURE[:, 0], atol=1e-6)


def test_no_pair_spans_two_trajectories(client):
    runs = [np.array([[8], [4], [2]]), np.array([[80], [40], [20]])]
    with pytest.warns(orrery.OrreryWarning):
        model = fit(client, runs, center=False)
    assert_allclose(model.arrays.eigenvalues, [0.5])


@pytest.mark.parametrize("frame", [FRAME, FRAME.set_axis(TIMES)])
def test_a_gap_in_time_starts_a_trajectory(client, frame):
    with pytest.warns(orrery.OrreryWarning, match="gaps, the first before row 60"):
        model = fit(client, frame.drop(frame.index[60:67]))
    assert [run.snapshots for run in model.summary.data.trajectories] == [60, 53]
    assert_allclose(model.forecast(VALUES, 4).states, FUTURE, atol=1e-9)


def test_months_are_even_steps(client):
    months = pd.date_range("2001-01-01", periods=120, freq="MS")
    dt = fit(client, FRAME.set_axis(months)).summary.layout.dt
    assert dt / 86400 == pytest.approx(30.44, abs=0.02)


@pytest.mark.parametrize(
    ("times", "dt"),
    [
        (np.round(np.arange(120) / 30, 2), 1 / 30),  # 30 Hz, rounded to 0.01.
        (np.cumsum([1.0] * 57 + [2.0] * 6 + [1.0] * 57), None),  # Six doubled steps.
        (np.delete(np.arange(123.0), [40, 41, 90]), 1),
    ],
)
@pytest.mark.filterwarnings("ignore:the times have gaps")
def test_times_are_read_as_in_a_file(client, tmp_path, times, dt):
    frame = FRAME.assign(time=times)
    frame.to_csv(tmp_path / "log.csv", index=False)
    line = [PROGRAM, "inspect", tmp_path / "log.csv", "--json"]
    inspected = subprocess.run(line, capture_output=True, text=True, check=False)
    if dt is None:
        assert "the step to row 57" in inspected.stderr
        with pytest.raises(ValueError, match="row 57 breaks the usual step of 1"):
            client.add_dataset("timed", frame)
        return
    file, added = json.loads(inspected.stdout), client.add_dataset("timed", frame)
    client.delete_dataset("timed")
    assert added.layout.dt == file["dt"] == pytest.approx(dt, rel=1e-3)
    assert [run.snapshots for run in added.trajectories] == file["trajectories"]


def test_a_forecast_reads_no_history_across_a_gap(client):
    series = pd.Series(VALUES[:, 0], TIMES)
    model = client.fit_koopman(series, delays=4)
    with pytest.warns(orrery.OrreryWarning, match="before row 110"):
        states = model.forecast(series.drop(series.index[110:116]), 4).states
    assert_allclose(states, FUTURE[:, 0], atol=1e-6)
    with pytest.warns(orrery.OrreryWarning), pytest.raises(ValueError, match="4"):
        model.forecast(series.drop(series.index[110:117]), 4)


def test_trajectories_must_agree_in_their_steps(client):
    with pytest.raises(ValueError, match="trajectory 1 has dt = 2"):
        fit(client, [FRAME.assign(time=step * np.arange(120.0)) for step in (1, 2)])


def test_rows_out_of_order_are_refused_only_where_order_matters(client):
    frame = FRAME.set_axis(TIMES)
    shuffled = frame.sample(frac=1, random_state=0)
    with pytest.raises(ValueError, match="the time of row .* Sort the rows"):
        fit(client, shuffled)
    with pytest.raises(ValueError, match="breaks the usual step"):
        fit(client, FRAME.set_axis(TIMES**4))
    assert fit(client, frame).propagate(shuffled, 2).members == 120


def test_what_is_set_aside_is_told(client):
    with pytest.warns(orrery.OrreryWarning, match="several levels"):
        fit(client, pd.concat({"first run": FRAME}))
    with pytest.warns(orrery.OrreryWarning, match="left out: site"):
        assert fit(client, FRAME.assign(site="north")).state_shape == (3,)
    with pytest.warns(orrery.OrreryWarning, match="own step is 21600 s"):
        layout = fit(client, FRAME.set_axis(DATES), dt=0.25).summary.layout
    assert (layout.dt, layout.time_unit) == (0.25, "")


def test_points_that_are_always_missing_are_masked(client):
    land = np.arange(12).reshape(3, 4) % 5 == 0
    hidden = np.ma.array(np.where(land, 1e20, wave(100)), mask=[land] * 100)
    truth = np.where(land, np.nan, wave(3, first=100))
    for data in (hidden, hidden.filled(np.nan), xr.DataArray(hidden)):
        model = fit(client, data)
        assert_array_equal(model.summary.layout.masked, [0, 5, 10])
        assert_allclose(model.forecast(data[-1], 3).states, truth, atol=1e-9)


def test_complex_states(client):
    states = np.exp(0.3j * np.arange(104))[:, None] * [1, 2 - 1j]
    forecast = fit(client, states[:100]).forecast(states[99], 4)
    assert_allclose(forecast.states, states[100:], atol=1e-9)


def with_nan(row, column):
    values = VALUES.copy()
    values[row, column] = np.nan
    return values


@pytest.mark.parametrize(
    ("data", "error", "message"),
    [
        (with_nan(17, 2), ValueError, "row 17.*column 2"),
        (with_nan(0, 1), ValueError, "row 0.*column 1"),
        (np.empty((0, 3)), ValueError, "no values"),
        (np.full((9, 3), np.nan), ValueError, "all values .* are missing"),
        ([], ValueError, "no values"),
        (np.array([["a", "b"]]), TypeError, "must be numbers"),
        (list(VALUES), ValueError, "snapshots or trajectories"),
        (xr.Dataset(coords={"time": TIMES}), ValueError, r"in time \(none\)"),
    ],
)
def test_bad_data_is_refused_with_its_cause(client, data, error, message):
    with pytest.raises(error, match=message):
        fit(client, data)


def test_an_array_that_fails_midway_raises_its_own_error(client):
    class Failing:
        shape, dtype = (4096, 1024), np.dtype(float)

        def __getitem__(self, rows):
            if rows.start > 0:
                raise OSError("the disk is gone")
            return np.ones((rows.stop, 1024))

    with pytest.raises(OSError, match="the disk is gone"):
        client.add_dataset("half", Failing())
    assert "half" not in [each.name for each in client.datasets()]


def test_neither_pandas_nor_xarray_is_imported():
    check = (
        "import orrery, sys; sys.exit(bool({'pandas', 'xarray'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-c", check], check=True)


def test_an_xarrays_grid_and_unit_are_drawn_and_checked(client, tmp_path):
    latitude = ("lat", [60.0, 20.0, -20.0, -60.0], {"units": "degrees_north"})
    field = xr.DataArray(
        wave(100, (5, 4)),
        dims=("time", "lon", "lat"),
        coords={"lat": latitude},
        name="t2m",
        attrs={"units": "K"},
    )
    model = client.fit_atlas(field, clusters=2, rank=2, dynamics="none")
    page = model.report(tmp_path / "report.html").read_text()
    assert '"y":[60.0,20.0,-20.0,-60.0]' in page
    assert '"title":"t2m (K)"' in page
    assert model.project(field[:3]).coordinates.shape == (3, 2)
    with pytest.raises(ValueError, match="'lat' runs from -60 to 60"):
        model.project(field[:3].sortby("lat"))
    with pytest.raises(ValueError, match="has values in degC"):
        model.project(field[:3].assign_attrs(units="degC"))
