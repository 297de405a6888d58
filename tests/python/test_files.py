"""A file's path is data, and is read as the command line reads it."""

from pathlib import Path

import numpy as np
import orrery
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from plants import INPUTS, NEW, TRUTH, table
from support import FAMILIES, wave

pytestmark = pytest.mark.usefixtures("sh")
EXACT = FAMILIES["koopman"]


def test_a_plant_from_tables(client, sh):
    model = client.fit_koopman("train.csv", inputs=["valve", "fan"], rows=slice(250))
    assert model.summary.data.snapshots == 250
    sh("fit koopman m train.csv --inputs valve,fan --rows :250")
    found = model.forecast(Path("new.csv"), 20, row=9).states
    assert_array_equal(found, sh.forecast("m new.csv --row 9 --steps 20"))
    assert_allclose(found, TRUTH[10:30], 1e-6)
    NEW[["fan", "valve"]][10:].to_csv("-plan.csv", index=False)
    planned = model.forecast("new.csv", 20, rows=":10", future_inputs="-plan.csv")
    assert_allclose(planned.states, found)
    assert model.evaluate("new.csv").forecast.mean_error < 1e-6
    NEW.assign(y=NEW.y.where(NEW.index % 2 == 0)).drop(columns="x").to_csv("read.csv")
    assert_allclose(model.estimate("read.csv", noise=0.01).states[-1], TRUTH[-1], 1e-3)


def test_variables_of_an_archive(client):
    whole = table(0)
    np.savez("rig.npz", x=whole[["x", "y"]], u=whole[["valve", "fan"]])
    np.savez("new.npz", x=TRUTH, u=INPUTS)
    with pytest.raises(ValueError, match="var=") as refusal:
        client.fit_koopman("rig.npz")
    assert "--" not in str(refusal.value)
    model = client.fit_koopman("rig.npz", var="x", inputs="u", dt=0.5)
    forecast = model.forecast("new.npz", 5, row=9, dt=0.5)
    assert_allclose(forecast.states, TRUTH[10:15], 1e-6)
    assert forecast.dt == 0.5


def test_data_sets_and_exports(client):
    np.save("wave.npy", wave(100))
    assert orrery.inspect("wave.npy", rows="50%:").snapshots == 50
    assert client.add_dataset("read", "wave.npy", rows=":90").snapshots == 90
    model = client.fit_koopman(["read", "wave.npy"], name="filed", rows=":80", **EXACT)
    assert model.summary.data.snapshots == 160
    assert_allclose(model.forecast("read", 2, rows=":5").states, wave(7)[5:], atol=1e-9)
    model.export("modes.nc")
    with xr.open_dataset("modes.nc") as modes:
        assert {3, 4} <= set(modes.sizes.values())
    with pytest.raises(TypeError, match="rows= is for files"):
        model.forecast(wave(9), 2, rows=":5")
    with pytest.raises(TypeError, match="no option 'row'"):
        orrery.inspect("wave.npy", row=3)
    client.delete_dataset("read")
    model.delete(all=True)
    with pytest.raises(LookupError):
        client.model("filed")


def test_a_backup_is_restored():
    with orrery.local() as client:
        first, second = (client.fit_cnm(wave(300), clusters=4, order=n) for n in (1, 2))
        assert first.compare(second) == 1
        client.backup("all.zip")
    orrery.restore("all.zip", "restored")
    with orrery.local("restored") as client:
        assert client.model("cnm").summary.order == 2


def test_readings_that_a_forecast_wrote_name_their_own_points(sh):
    np.save("wave.npy", wave(200))
    sh("fit koopman m wave.npy --rank 2 --delays 1")
    sh("forecast m wave.npy --steps 30 --points 7,2 -o probes.csv")
    sh("estimate m probes.csv --noise 0.001 -o found.npy")
    assert_allclose(np.load("found.npy")[-1], wave(230)[-1], atol=0.01)
