"""Results keep to the calendar, as pandas and xarray read it."""

import cftime
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_array_equal
from support import ROOT, command, wave

SST = ROOT.parent / "shared/data/sst.mnmean.nc"


@pytest.mark.parametrize("step", ["MS", "ME", "QS", "YS", "6h", "30D", "250ms"])
@pytest.mark.parametrize("zone", [None, "UTC"])
def test_a_forecast_has_the_dates_that_pandas_would_give(client, step, zone):
    dates = pd.date_range("2001-01-31", periods=70, freq=step, tz=zone)
    frame = pd.DataFrame(wave(40, (3,)), dates[:40])
    model = client.fit_koopman(frame, delays=1, rank=2)
    expected = dates[40:].tz_localize(None).to_numpy()
    assert_array_equal(model.forecast(frame, 30).dates, expected)
    assert_array_equal(model.forecast(frame[-1:], 30).dates, expected)


@pytest.mark.parametrize("calendar", ["standard", "noleap", "360_day", "julian"])
@pytest.mark.parametrize("units", ["days since 0001-01-01", "hours since 1850-1-1 6:0"])
def test_xarray_reads_a_forecast_in_its_calendar(client, tmp_path, calendar, units):
    dates = xr.date_range(
        "1999", periods=70, freq="MS", calendar=calendar, use_cftime=True
    )
    field = xr.DataArray(wave(40), {"time": dates[:40]}, ("time", "y", "x"), "u")
    file, output = tmp_path / "in.nc", tmp_path / "out.nc"
    encoding = {"time": {"units": units, "dtype": float}}
    xr.Dataset({"u": field, "v": 2 * field}).to_netcdf(file, encoding=encoding)
    command(tmp_path, "fit", "koopman", "m", file, "--var", "u", "--delays", 1)
    command(tmp_path, "forecast", "m", file, "--steps", 30, "-o", output)
    coder = xr.coders.CFDatetimeCoder(use_cftime=True)
    with xr.open_dataset(output, decode_times=coder) as forecast:
        assert list(forecast.time.values) == list(dates[40:])
        np.testing.assert_allclose(forecast.u, wave(30, first=40), atol=1e-6)

    result = client.fit_koopman(field, delays=1).forecast(field, 30)
    seconds = result.dates if calendar != "standard" else result.dates.astype("M8[s]")
    found = cftime.num2date(seconds.astype(float), "seconds since 1970-01-01", calendar)
    assert list(found) == list(dates[40:])


@pytest.mark.skipif(not SST.exists(), reason="the public data is not at hand")
def test_xarray_aligns_a_forecast_of_sea_temperature(tmp_path):
    output = tmp_path / "out.nc"
    command(tmp_path, "fit", "koopman", "sst", SST, "--rows", ":96")
    command(tmp_path, "forecast", "sst", SST, "--row", 95, "--steps", 24, "-o", output)
    with xr.open_dataset(output) as forecast, xr.open_dataset(SST) as truth:
        error = forecast.sst - truth.sst
        assert error.shape == (24, 89, 180)
        assert_array_equal(error.time, truth.time[96:120])
        assert float((error**2).mean()) < 1
