"""Results come back with the labels that their data had."""

import pickle

import cftime
import numpy as np
import orrery
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from plants import INPUTS, NEW, A, table
from support import FAMILIES, wave

pytestmark = pytest.mark.filterwarnings("ignore:the held-out rows allowed")
EXACT = FAMILIES["koopman"]
DATES = pd.date_range(
    "2026-03-25", periods=130, freq="h", tz="Europe/Paris", name="time"
)
LOG = pd.DataFrame(wave(130, (2,)) * [1, 100], DATES, ["a", "b"])
GRID = {"lat": ("lat", [0.0, 10, 20], {"units": "degrees_north"}), "x": [5.0, 6, 7]}


def field(times, **attrs):
    values = wave(len(times), (3, 3))
    values[:, 1, 2] = np.nan
    return xr.DataArray(
        values, {"time": times, **GRID}, ("time", "lat", "x"), attrs=attrs
    )


def same(found, expected):
    assert_frame_equal(
        found, expected, check_freq=False, check_index_type=False, atol=1e-6
    )


@pytest.fixture(scope="module")
def logged(client):
    return client.fit_koopman(LOG[:90], name="logged", **EXACT)


def test_a_forecast_goes_on_in_the_frames_own_zone(logged):
    """The clocks change among these dates."""
    forecast = logged.forecast(LOG[:90], 40, level=0.9)
    frame = forecast.to_pandas()
    assert list(frame) == ["a", "b", "a_lower", "b_lower", "a_upper", "b_upper"]
    same(frame[["a", "b"]], LOG[90:])
    assert str(frame.index.tz) == "Europe/Paris"
    assert_array_equal(frame[["a_upper", "b_upper"]], forecast.upper)
    assert_array_equal(forecast.to_xarray().lead, 3600 * np.arange(1, 41))
    same(pickle.loads(pickle.dumps(forecast)).to_pandas(), frame)
    same(logged.forecast(LOG[:90], 40, points=["b"]).to_pandas(), LOG[90:][["b"]])
    back = logged.project(LOG, reconstruction=True).to_pandas()
    same(back[["a", "b"]], LOG)
    assert "coordinates_1" in back
    found = logged.estimate(LOG[["b"]], noise=0.01).to_pandas()
    assert_allclose(found.a[-5:], LOG.a[-5:], atol=0.01)
    assert_array_equal(found.index, DATES)


@pytest.mark.filterwarnings("ignore:results have the model's")
@pytest.mark.parametrize("names", [["a", "b"], [0, 1], [1, 0], [7, 3], [0.5, 0.25]])
def test_columns_are_never_swapped(client, names):
    frame = LOG.set_axis(names, axis=1)
    model = client.fit_koopman(frame[:90], **EXACT)
    found = model.forecast(frame[names[::-1]][:90], 40).to_pandas()
    same(found.rename(columns=str), frame[90:].rename(columns=str))


def test_a_column_keeps_a_name_that_we_would_give(client):
    frame = LOG.set_axis(["lead", "lead_lower"], axis=1)
    forecast = client.fit_koopman(frame[:90], **EXACT).forecast(
        frame[:90], 40, level=0.9
    )
    same(forecast.to_pandas()[list(frame)], frame[90:])
    assert_array_equal(forecast.to_xarray().lead_lower_, forecast.lower[:, 0])


@pytest.mark.parametrize(
    "times",
    [
        pd.date_range("2001-01-01", periods=60, freq="MS"),
        cftime.num2date(np.arange(60), "days since 2004-01-05", "noleap"),
        100 + 0.5 * np.arange(60),
    ],
    ids=["months", "noleap", "numbers"],
)
def test_a_dataset_comes_back_as_it_went(client, times):
    u = field(times, units="m/s")
    bounds = (("time", "side"), np.ones((60, 2)))
    whole = xr.Dataset(
        {"u": u, "h": (2 * u**1).assign_attrs(units="m"), "time_bnds": bounds}
    )
    whole["depth"] = u[0].drop_vars("time")
    past, future = whole.isel(time=slice(50)), whole.isel(time=slice(50, None))
    for names in (["u", "h"], ["h"]):
        model = client.fit_koopman(past.drop_vars({"u", "h"} - set(names)), **EXACT)
        # Neither the order of the variables matters, nor that of the square's axes.
        start = past[["h", "u"]].transpose("x", "time", "lat")
        found = model.forecast(start, 10, level=0.5).to_xarray()
        xr.testing.assert_allclose(
            found[names].reset_coords(drop=True), future[names], atol=1e-6
        )
        assert (found.h.units, found.h_upper.units) == ("m", "m")
        assert found.lat.units == "degrees_north"
    long = model.forecast(past, 10).to_pandas()
    assert long.index.names == ["time", "lat", "x"]
    assert long.h[times[52], 10, 6] == pytest.approx(whole.h.values[52, 1, 1], abs=1e-6)
    with pytest.raises(ValueError, match=r"\(u, level\) must have the same dim"):
        client.fit_auto(
            xr.Dataset({"u": u, "level": u[:, 0, 0].reset_coords(drop=True)})
        )


def test_a_series_keeps_its_name(client):
    model = client.fit_koopman(LOG.b[:90], delays=2)
    same(model.forecast(LOG.b[:90], 40).to_pandas(), LOG[90:][["b"]])


def test_an_observable_has_its_own_names(client):
    other = (LOG[["b", "a"]] + 1).set_axis(["c", "d"], axis=1)
    model = client.fit_koopman(LOG[:90], observable=other[:90], **EXACT)
    same(model.forecast(LOG[:90], 40, output="observable").to_pandas(), other[90:])
    found = model.forecast(LOG[:90], 40, output="observable", points=["d"])
    same(found.to_pandas(), other[90:][["d"]])


@pytest.mark.filterwarnings("ignore::orrery.OrreryWarning")
def test_networks(client):
    model = client.fit_cnm(LOG, clusters=4)
    chances = model.propagate(LOG[:90], 40, output="probabilities").to_pandas()
    assert_array_equal(chances.index, DATES[90:])
    tuned = client.fit_cnm([LOG, 2 * LOG], clusters=4, parameters={"gain": [1, 2]})
    assert "gain" in tuned._repr_html_()


def test_ensembles(client, logged):
    members = logged.propagate(LOG[:90], 4, members=3)
    assert members.to_pandas().b[2, DATES[91]] == members.states[2, 1, 1]
    summary = logged.propagate(
        LOG[:90], 4, members=9, output="statistics", quantiles=[0.25]
    )
    assert_array_equal(
        summary.to_pandas()["b_quantile_0.25"], summary.quantiles[:, 0, 1]
    )
    assert_array_equal(summary.to_xarray().a_spread, summary.spread[:, 0])


@pytest.mark.filterwarnings("ignore::orrery.OrreryWarning")
def test_every_result_of_every_family_has_both_forms(client, model):
    data = wave(60)
    results = [
        model.project(data),
        model.forecast(data, 3, level=0.9),
        model.forecast(data, 3, points=[5, 2]),
        model.propagate(data, 3, members=2),
        model.propagate(data, 3, members=2, output="statistics"),
        model.sensors(2),
        model.estimate(data[:, 0, :2], [0, 1], steps=2),
        model.evaluate(data),
    ]
    if model.family == "cnm":
        results += [
            model.propagate(data, 9, row=-1, output=output)
            for output in ("visits", "probabilities")
        ]
    else:
        results += [
            model.forecast(data, 3, output="coordinates"),
            model.linearize(data),
            model.stepper().linearize(),
            model.gradient(data, np.ones((2, 3, 4))),
        ]
    if model.family == "koopman":
        results += [model.spectrum()]
    else:
        results += [client.sweep(model.family, wave(300), clusters=[2, 3])]
    for result in results:
        assert result.to_pandas().size > 0
        assert result.to_xarray().data_vars
    assert list(results[2].to_pandas())[:2] == [5, 2]


def test_derivatives_name_their_inputs(client):
    model = client.fit_koopman(table(0), inputs=["valve", "fan"])
    system = model.linearize(NEW, row=9).to_pandas()
    own = [name for name in system if name not in ("valve", "fan")]
    response = system.loc[["x", "y"], own] @ system.loc[own, "fan"]
    assert_allclose(response, [0, -2000], atol=1e-5)
    weights = np.array([[0, 0], [1, 0]])
    slopes = model.gradient(NEW[:10], weights, future_inputs=INPUTS[:2]).to_pandas()
    assert_allclose(slopes.fan.loc[1:], [-2 * A[0, 1], 0], atol=1e-6)
    alone = model.gradient(NEW[["x", "y"]][:10], weights, future_inputs=INPUTS[:2])
    assert_allclose(alone.to_pandas().fan.loc[1:], slopes.fan.loc[1:], atol=1e-6)


@pytest.mark.parametrize(
    ("step", "period", "unit"),
    [("1s", 20.94, "seconds"), ("30min", 10.47, "hours"), ("30D", 1.720, "years")],
)
def test_periods_have_a_unit_that_suits_them(client, step, period, unit):
    frame = LOG.set_axis(pd.date_range("2000-01-01", periods=130, freq=step))
    (mode,) = client.fit_koopman(frame, **EXACT).spectrum().to_pandas().itertuples()
    assert (mode.period, mode.unit) == (pytest.approx(period, rel=1e-3), unit)
    assert (mode.share, mode.frequency * mode.period) == pytest.approx((1, 1))


def test_a_simulation_is_data(client):
    run = orrery.simulate("lorenz63", 50, rho=0.5)
    assert_allclose(run.states[-1], 0, atol=1e-3)
    frame = orrery.simulate("lorenz63", 300).to_pandas()
    assert client.add_dataset("simulated", frame).layout.dt == pytest.approx(run.dt)
    client.delete_dataset("simulated")
    with pytest.raises(ValueError, match="rhoo"):
        orrery.simulate("lorenz63", 5, rhoo=3)
