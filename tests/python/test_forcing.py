"""Inputs and parameters through the command line, Python, REST and UM-Bridge."""

import json

import numpy as np
import orrery
import pandas as pd
import pytest
import requests
from numpy.testing import assert_allclose, assert_array_equal
from plants import INPUTS, NEW, SETTINGS, TRUTH, A, respond, spiral, table
from scipy import signal
from scipy.io import savemat
from support import TOKEN, examples, serving


@pytest.fixture(scope="module")
def plant(client):
    return client.fit_auto(table(0), name="plant", inputs=["valve", "fan"])


def close(run, truth):
    assert_allclose(run, truth, rtol=0, atol=1e-8 * np.abs(truth).max())


@pytest.mark.parametrize("family", ["auto", "atlas", "koopman"])
def test_columns_are_inputs_and_no_part_of_the_state(sh, family):
    model = sh(f"fit {family} m train.csv --inputs valve,fan")
    assert model["family"] == ("atlas" if family == "atlas" else "koopman")
    assert model["layout"]["names"] == ["x", "y"]
    assert [one["name"] for one in model["inputs"]] == ["valve", "fan"]
    assert model["warnings"] == []
    close(sh.forecast("m new.csv --row 9 --steps 50"), TRUTH[10:])
    assert sh("evaluate m --on new.csv")["models"][0]["forecast"]["mean_error"] < 1e-9
    assert sh("project m new.csv")["mean_squared_error"] < 1e-18


def test_future_inputs_come_from_rows_without_states_or_from_a_file(sh):
    sh("fit auto m train.csv --columns x,y --inputs valve,fan")
    for known in (1, 10):
        plan = NEW.copy()
        plan.loc[known:, ["x", "y"]] = np.nan
        plan[["fan", "y", "valve", "x"]].to_csv("plan.csv", index=False, sep=";")
        close(sh.forecast("m plan.csv --steps 50"), TRUTH[known : known + 50])
    NEW[["x", "y"]][:10].to_csv("past.csv", index=False)
    NEW[["fan", "valve"]][10:].rename(columns=str.upper).to_csv("u.csv", index=False)
    np.save("u.npy", INPUTS[10:])
    for file in ("u.csv", "u.npy"):
        close(sh.forecast(f"m past.csv --future-inputs {file} --steps 50"), TRUTH[10:])
    sh("data add new new.csv")
    close(sh.forecast("m dataset:new --row 9 --steps 50 --every 5"), TRUTH[14::5])


def test_inputs_may_be_variables_files_or_columns_without_names(sh):
    frame = table(0)
    modes = np.random.default_rng(2).normal(size=(2, 5, 4))
    x, u = frame[["x", "y"]].to_numpy() / [1, 1000], frame[["valve", "fan"]].to_numpy()
    fields, future = (np.tensordot(a, modes, 1) for a in (x, TRUTH / [1, 1000]))
    np.savez("both.npz", field=fields, u=u)
    np.savez("new.npz", field=future, u=INPUTS)
    assert sh("fit auto m both.npz --inputs u")["layout"]["shape"] == [5, 4]
    close(sh.forecast("m new.npz --row 9 --steps 50"), future[10:])

    files = {"a": fields[:150], "b": fields[150:], "ua": u[:150], "ub": u[150:]}
    for name, values in (files | {"start": future[9:10], "u": INPUTS[10:]}).items():
        np.save(name, values)
    sh("fit koopman m a.npy b.npy --inputs-from ua.npy ub.npy")
    close(sh.forecast("m start.npy --future-inputs u.npy --steps 50"), future[10:])
    sh.refuses("fit auto m a.npy b.npy --inputs-from ua.npy", "150 rows of inputs")

    np.save("plain.npy", frame.to_numpy())
    np.save("new.npy", NEW.to_numpy())
    sh("fit auto m plain.npy --inputs 0,2")
    close(sh.forecast("m new.npy --row 9 --steps 50"), TRUTH[10:])

    savemat("lab.mat", {name: frame[name].to_numpy() for name in frame})
    for chosen in ("x,y", "valve,x,y,fan"):
        model = sh(f"fit auto m lab.mat --var {chosen} --inputs valve,fan")
        assert model["layout"]["names"] == ["x", "y"]
        close(sh.forecast("m lab.mat --row 9 --steps 50"), x[10:60] * [1, 1000])


def test_what_is_wrong_with_inputs_is_named(sh):
    sh("fit auto m train.csv --inputs valve,fan")
    forecast = "forecast m -o out.npy --steps 50 "
    sh.refuses(forecast + "new.csv --row 20", "row 60 of new.csv is missing")
    NEW[["x", "y"]].to_csv("states.csv", index=False)
    sh.refuses(forecast + "states.csv", r"inputs \(valve, fan\), which are missing")
    holed = NEW.copy()
    holed.loc[17, "fan"] = np.nan
    holed.to_csv("holed.csv", index=False)
    sh.refuses(forecast + "holed.csv --row 5", "'fan' is NaN or missing at row 17")
    for line in ("evaluate m --on holed.csv", "fit auto m holed.csv --inputs fan"):
        sh.refuses(line, r"row 17 \(line 19\), column 'fan' is NaN or missing")
    np.save("u.npy", INPUTS[:7])
    sh.refuses(forecast + "new.csv --future-inputs u.npy", "row 7 of u.npy is missing")
    np.save("u.npy", INPUTS[:, 0])
    sh.refuses(forecast + "new.csv --future-inputs u.npy", "has 2 inputs")
    sh.refuses("fit cnm c train.csv --inputs fan", "an atlas or a koopman model")
    sh.refuses("fit auto m train.csv --inputs pump", "no column 'pump'")
    sh.refuses("fit atlas m train.csv --inputs fan --curved", "--curved cannot be used")
    sh.refuses("fit atlas m train.csv --latent 2", "--inputs")
    np.save("u.npy", 3 * INPUTS)
    strong = sh(forecast + "new.csv --future-inputs u.npy")
    assert "'valve' reaches" in strong["warnings"][0]
    sh("fit koopman m train.csv")
    sh.refuses(forecast + "new.csv --future-inputs u.npy", "m@2 has none")


def test_inputs_at_another_step_than_the_model_s_are_refused(sh):
    sh("fit koopman m train.csv --inputs valve,fan --dt 2 --delays 1 --input-delays 1")
    NEW.assign(time=np.arange(60)).to_csv("fast.csv", index=False)
    for verb in ("forecast", "propagate --members 2"):
        for data in ("fast.csv", "new.csv --future-inputs fast.csv"):
            line = f"{verb} m {data} --row 9 --steps 5 -o out.npy"
            sh.refuses(line, "fast.csv has dt = 1, but m@1 has dt = 2")


def test_each_member_of_an_ensemble_may_have_its_own_inputs(sh, plant):
    series = np.random.default_rng(5).uniform(-1, 1, (500, 20, 2))
    truth = np.array([respond(np.vstack([INPUTS[:10], u]))[10:] for u in series])
    close(plant.propagate(NEW[:10], 20, future_inputs=series).states, truth)
    found = plant.propagate(NEW[:10], 20, future_inputs=series, output="statistics")
    close(found.spread, truth.std(axis=0))
    close(plant.propagate(NEW, 5, row=9, members=3).states, [TRUTH[10:15]] * 3)
    with pytest.raises(ValueError, match="500 series"):
        plant.propagate(NEW[:10], 20, future_inputs=series, members=7)
    sh("fit auto m train.csv --inputs valve,fan")
    np.save("u.npy", series)
    sh("propagate m new.csv --row 9 --steps 20 --future-inputs u.npy -o out.npy")
    close(np.load("out.npy"), truth)


def test_python_takes_frames_arrays_and_stored_data(client, plant):
    assert (plant.inputs, plant.parameters) == (["valve", "fan"], [])
    close(plant.forecast(NEW, 50, row=9).states, TRUTH[10:])
    close(plant.forecast(NEW[:10], 50, future_inputs=NEW[10:]).states, TRUTH[10:])
    close(plant.forecast(TRUTH[9], 50, future_inputs=INPUTS[10:]).states, TRUTH[10:])
    close(plant.forecast(TRUTH, 50, row=9, inputs=INPUTS).states, TRUTH[10:])
    frame = table(0)
    client.add_dataset("pushes", frame[["valve", "fan"]])
    for given in ({"inputs": frame[["valve", "fan"]]}, {"inputs_from": "pushes"}):
        model = client.fit_koopman(frame[["x", "y"]], name="apart", **given)
        assert model.evaluate(TRUTH, inputs=INPUTS).forecast.mean_error < 1e-9


def test_a_koopman_model_gives_matrices_that_scipy_simulates(client, plant, tmp_path):
    a = plant.arrays
    assert_allclose(np.sort(np.linalg.eigvals(a.A)), np.sort(np.linalg.eigvals(A)))
    b = np.column_stack([a.B, a.state_offset])
    d = np.column_stack([a.D, a.output_offset])
    long = table(4, 400)
    u = np.column_stack([long[["valve", "fan"]], np.ones(400)])
    simulated = signal.dlsim((a.A, b, a.C, d, 1), u)[1]
    close(simulated[300:], long[["x", "y"]].to_numpy()[300:])

    plant.export(tmp_path / "m.npz")
    copy = client.import_model("copy", tmp_path / "m.npz")
    runs = [model.forecast(NEW, 50, row=9).states for model in (plant, copy)]
    assert_array_equal(*runs)
    text = plant.report(tmp_path / "r.json", NEW, format="json").read_text()
    views = {v["title"] for s in json.loads(text)["sections"] for v in s["views"]}
    assert {"Frequency response", "Eigenvalues", "Inputs", "Forecast"} <= views


@pytest.mark.filterwarnings("ignore:expect little of its long forecasts")
def test_inputs_act_through_features_and_in_charts(client):
    def bent(u):
        x = np.zeros(len(u))
        for j in range(1, len(u)):
            x[j] = (0.8 if x[j - 1] > 0 else 0.3) * x[j - 1] + u[j]
        return x

    def lifted(u):
        x = np.zeros((len(u), 2))
        for j in range(1, len(u)):
            x[j] = 0.8 * x[j - 1, 0] + u[j], 0.5 * x[j - 1, 1] + x[j - 1, 0] ** 2
        return x

    u, v = np.random.default_rng(0).uniform(-1, 1, (2, 600))

    def error(model, plant):
        run = model.forecast(plant(v), 500, row=99, inputs=v).states
        return np.std(run - plant(v)[100:]) / np.std(plant(v))

    for fit, plant, options in (
        (client.fit_atlas, bent, {"clusters": 4}),
        (client.fit_koopman, lifted, {"features": "polynomial:2"}),
    ):
        fixed = {"name": "forms", "inputs": u, "delays": 1}
        fixed |= {"degree": 1} if "clusters" in options else {}
        plain, rich = fit(plant(u), **fixed), fit(plant(u), **fixed, **options)
        assert error(rich, plant) < error(plain, plant) / 2


def test_intervals_hold_for_a_noisy_plant_that_integrates(client):
    def record(seed):
        random = np.random.default_rng(seed)
        u = random.uniform(-1, 1, 150).repeat(10)
        clean = signal.lfilter([0, 0.02], [1, -1.8, 0.8], u)
        return random.normal(clean, 0.05), u, clean

    model = client.fit_koopman(record(0)[0], name="drum", inputs=record(0)[1])
    measured, u, clean = record(1)
    run = model.forecast(measured, 200, row=99, inputs=u, level=0.9)
    assert np.std(run.states - clean[100:300]) < 0.02
    inside = (run.lower < measured[100:300]) & (measured[100:300] < run.upper)
    assert 0.8 < inside.mean() < 0.99
    with pytest.warns(orrery.OrreryWarning) as caught:
        model.forecast(measured[:1], 5, future_inputs=u[1:])
    assert ["at rest" in str(one.message) for one in caught] == [True, False]


def test_several_parameters_by_name(sh, client):
    for i, setting in enumerate(SETTINGS):
        np.save(f"run{i}.npy", spiral(*setting))
    files = " ".join(f"run{i}.npy" for i in range(5))
    rows = [f"run{i}.npy,{a},{b}" for i, (a, b) in enumerate(SETTINGS)]
    (sh.folder / "p.csv").write_text("\n".join(["file,decay,angle", *rows[::-1]]))
    decays, angles = (",".join(map(str, x)) for x in zip(*SETTINGS, strict=True))
    truth = spiral(0.94, 0.15)
    np.save("new.npy", truth)
    for given in (
        "--parameters-from p.csv",
        f"--parameters decay={decays} --parameters angle={angles}",
    ):
        model = sh(f"fit auto m {files} {given}")
        assert model["validation"]["snapshots"] == 80
        where = "--parameter ANGLE=0.15,decay=0.94"
        close(sh.forecast(f"m new.npy --row 0 --steps 79 {where}"), truth[1:])
    score = sh(f"evaluate m --on new.npy {where}")["models"][0]
    assert score["forecast"]["mean_error"] < 1e-9
    sh(f"report m --on new.npy {where} -o r.html")
    forecast = "forecast m new.npy --steps 3 -o out.npy --parameter "
    sh.refuses(forecast + "decay=0.9", "--parameter for angle")
    sh.refuses(forecast + "0.9", "by name")
    sh.refuses(forecast + "decay=0.9,angel=0.1", "'angel'")
    table = "\r".join(["file,decay,angle", *rows[::-1]]).upper()
    (sh.folder / "p.csv").write_text(table)
    sh(f"fit auto m {files} --parameters-from p.csv")
    close(sh.forecast(f"m new.npy --row 0 --steps 79 {where}"), truth[1:])
    (sh.folder / "p.csv").write_text(table.replace("RUN3", "RUM3"))
    sh.refuses(f"fit auto n {files} --parameters-from p.csv", "lacks run3.npy")
    sh.refuses(f"fit auto m {files} --parameters 1,2", "one value for each")
    assert "DECAY = 0.99" in sh(forecast + "decay=0.99,angle=0.1")["warnings"][0]

    runs = [spiral(*setting) for setting in SETTINGS]
    frame = pd.DataFrame(SETTINGS, columns=["decay", "angle"])
    model = client.fit_koopman(runs, name="spirals", parameters=frame)
    at = {"decay": 0.94, "angle": 0.15}
    close(model.forecast(truth[0], 79, parameter=at).states, truth[1:])


def test_rest_and_umbridge(plant, store, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with serving(store, "--umbridge", "plant") as where:
        url = f"http://{where['http']}"
        body = {"initial": TRUTH[9].tolist(), "steps": 50}
        reply = requests.post(
            f"{url}/v1/models/plant:forecast",
            json=body | {"future_inputs": INPUTS[10:].tolist()},
            headers={"Authorization": f"Bearer {TOKEN}"},
        )
        close(reply.json()["states"], TRUTH[10:])
        vector = [*TRUTH[9], *INPUTS[9:14].ravel()]
        body = {"name": "plant", "input": [vector], "config": {"steps": 4}}
        reply = requests.post(f"{url}/umbridge/Evaluate", json=body)
        close(reply.json()["output"][0], TRUTH[10:14].ravel())


def test_the_manual_s_example_runs(client):
    names = {"client": client}
    exec(examples("inputs.md", "python")[0], names)
    assert names["error"] < 1e-8
