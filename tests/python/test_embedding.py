"""Exported models in other programs, and derivatives through each interface."""

import ctypes
import os
import pickle
import re
import subprocess
import zipfile
from pathlib import Path

import fmpy
import fmpy.build
import fmpy.validation
import numpy as np
import orrery
import pandas as pd
import pytest
import requests
import umbridge
from fmpy.fmi1 import FMICallException
from numpy.testing import assert_allclose, assert_array_equal
from plants import INPUTS, NEW, SETTINGS, TRUTH, A, B, respond, spiral, table
from support import SANITIZED, STRICT, TOKEN, command, examples, serving, wave

UNITS = np.diag([1.0, 1000.0])
TRAINING = table(0)[["valve", "fan"]].to_numpy()
# The plant's states, had its training run gone on under INPUTS.
LATER = respond(np.vstack([TRAINING, INPUTS]))[len(TRAINING) :]
HOSTILE = ['a"<&>*/ \\', "??/ %s @NAME@ µ", "x);system(0)//"]


@pytest.fixture(scope="module")
def plant(client):
    return client.fit_auto(table(0), name="embedded", inputs=["valve", "fan"], dt=0.1)


@pytest.fixture(scope="module")
def spirals(client):
    frame = pd.DataFrame(SETTINGS, columns=["decay", "angle"])
    runs = [spiral(*setting) for setting in SETTINGS]
    return client.fit_koopman(runs, name="embedded-spirals", parameters=frame)


def near(found, expected):
    assert_allclose(found, expected, 0, 1e-8 * np.abs(expected).max())


def instantiate(model, folder, **options):
    """From a folder whose name a URI must escape."""
    model.export(folder / "unit.fmu", **options)
    unpacked = fmpy.extract(folder / "unit.fmu", folder / "100% µ")
    description = fmpy.read_model_description(unpacked)
    unit = fmpy.instantiate_fmu(unpacked, description)
    unit.setupExperiment(startTime=5)
    unit.enterInitializationMode()
    unit.exitInitializationMode()
    return unit


def drive(unit, first, rows, parts=1):
    states = []
    for j in range(first, first + rows):
        unit.setReal([0, 1], INPUTS[j].tolist())
        for part in range(parts):
            unit.doStep(5 + 0.1 * (j + part / parts), 0.1 / parts)
        states.append(unit.getReal([2, 3]))
    return states


def test_the_matrices_are_the_plant_s(sh):
    sh("fit auto m train.csv --inputs valve,fan")
    assert sh("linearize m new.csv --row 9 -o l.npz")["shapes"]["B"] == [2, 2]
    found = np.load("l.npz")
    near(found["C"] @ found["A"], UNITS @ A @ np.linalg.inv(UNITS) @ found["C"])
    near(found["C"] @ found["B"], UNITS @ B)
    near(found["outputs"], TRUTH[9])
    sh("linearize m new.csv --points y -o y.npz")
    near(np.load("y.npz")["C"], found["C"][1:])
    sh.refuses("linearize m new.csv -o l.csv", r"\.npz")


def test_a_koopman_model_s_matrix_has_its_spectrum(models):
    found = models["koopman"].linearize(wave(3))
    near(np.sort_complex(np.linalg.eigvals(found.A)), np.exp([-0.3j, 0.3j]))
    assert (found.B.shape, found.C.shape) == ((2, 0), (12, 2))


def test_the_gradient_is_the_plant_s(sh):
    sh("fit auto m train.csv --inputs valve,fan")
    Path("w.csv").write_text("y,x\n0,0\n0,0\n1,0\n")
    sh("gradient m new.csv --row 9 --steps 3 --weights w.csv -o g.npz")
    found = np.load("g.npz")
    last = [UNITS[1] @ np.linalg.matrix_power(A, k) for k in range(4)]
    near(found["future_inputs"], [last[k] @ B for k in (2, 1, 0)])
    near(found["initial"][-1], last[3] @ np.linalg.inv(UNITS))
    line = "gradient m new.csv --row 9 --weights w.csv -o g.npz --steps "
    sh.refuses(line + "4", "has 3 rows of 2 values, but the forecast has 4")
    sh.refuses(line + "400", "future inputs")


def test_a_gradient_by_inputs_that_also_stand_in_for_the_past(client):
    u = np.random.default_rng(0).uniform(-1, 1, 300)
    x = np.convolve(u, [0, 1, 0.5, 0.25])[:300]
    model = client.fit_koopman(x, name="late", inputs=u, delays=1, input_delays=4)
    with pytest.warns(orrery.OrreryWarning):
        slopes = model.gradient(x[:9], [1.0, 0.0], future_inputs=u[:2])
    near(slopes.future_inputs.ravel(), [1.75, 0])


def test_what_does_not_export_says_so(sh):
    np.save("w.npy", wave(300))
    sh("fit cnm network w.npy --clusters 8")
    sh("fit atlas charts w.npy --clusters 1 --rank 2 --dynamics none")
    for line in (
        "export {} -o m.c",
        "export {} -o m.fmu",
        "linearize {} w.npy -o l.npz",
    ):
        sh.refuses(line.format("network"), "a cnm .* does not export")
        sh.refuses(line.format("charts"), "no dynamics")
    sh.refuses("export charts -o m.npz --points 1", r"\.c or an \.fmu")
    sh.refuses("export charts -o m.cpp", r"\.npz, \.c, \.fmu")
    assert not list(Path().glob("m.*"))


def test_a_model_without_its_end_starts_at_its_mean(client, models, tmp_path):
    models["koopman"].export(path := tmp_path / "old.npz")
    np.savez(path, **{k: v for k, v in np.load(path).items() if k[:4] != "end_"})
    with pytest.warns(orrery.OrreryWarning, match="starts at rest"):
        stepper = client.import_model("old", path).stepper()
    assert_allclose(stepper.state, wave(600).mean(axis=0), atol=1e-9)


@pytest.mark.parametrize("parts", [1, 3])
def test_an_fmu_follows_its_inputs_at_any_step(plant, tmp_path, parts):
    unit = instantiate(plant, tmp_path)
    near(drive(unit, 0, 60, parts), LATER)
    unit.reset()
    unit.setupExperiment(startTime=0)
    unit.setReal([0, 1], [0.5, 0.25])
    unit.doStep(0, 0.75)
    held = respond(np.vstack([TRAINING, [[0.5, 0.25]] * 7]))
    near(unit.getReal([2, 3]), held[-1])


def test_an_fmu_saves_its_state_and_refuses_what_is_wrong(plant, tmp_path):
    unit = instantiate(plant, tmp_path)
    drive(unit, 0, 10)
    saved = unit.getFMUstate()
    packed = unit.serializeFMUstate(saved)
    first = drive(unit, 10, 5)
    for state in (saved, unit.deSerializeFMUstate(packed, ctypes.c_void_p())):
        unit.setFMUstate(state)
        assert drive(unit, 10, 5) == first
        unit.freeFMUstate(state)
    for mistake in (
        lambda: unit.setReal([0], [np.nan]),
        lambda: unit.setReal([2], [1.0]),
        lambda: unit.getReal([4]),
        lambda: unit.doStep(6.5, -1),
        lambda: unit.deSerializeFMUstate(packed[1:], ctypes.c_void_p()),
    ):
        with pytest.raises(FMICallException):
            mistake()
    near(drive(unit, 15, 5), LATER[15:20])
    unit.freeInstance()


def test_an_fmu_takes_parameters_and_a_start(spirals, tmp_path):
    path, at = tmp_path / "s.fmu", {"decay": 0.94, "angle": 0.15}
    spirals.export(
        path, [1.0, 0.0], parameter={"decay": 0.9, "angle": 0.15}, points=[1]
    )
    result = fmpy.simulate_fmu(path, stop_time=20, start_values={"decay": 0.94})
    near(result["state[1]"], spiral(**at)[:21, 1])


def test_an_fmu_builds_from_its_sources(plant, tmp_path):
    plant.export(tmp_path / "p.fmu")
    folder = Path(fmpy.extract(tmp_path / "p.fmu", tmp_path / "p"))
    expected = fmpy.simulate_fmu(folder)
    (folder / "binaries/linux64/p.so").unlink()
    fmpy.build.build_platform_binary(folder)
    assert_array_equal(fmpy.simulate_fmu(folder), expected)
    for compiler in ("gcc", "clang-16"):
        line = [compiler, *STRICT, "-O2", "-c", "sources/all.c"]
        subprocess.run(line, cwd=folder, check=True)
    symbols = subprocess.check_output(["nm", "-gj", "--defined-only", folder / "all.o"])
    assert all(name.startswith(b"p_fmi2") for name in symbols.split())


@pytest.mark.skipif("FMILIB" not in os.environ, reason="FMILIB names no FMI Library")
def test_a_second_importer_agrees(plant, tmp_path):
    """On the unit's own binary, and on one that is built with the sanitizers."""
    prefix = Path(os.environ["FMILIB"])
    plant.export(tmp_path / "p.fmu")
    source = Path(__file__).with_name("fmi_importer.c")
    link = [f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib"]
    line = ["gcc", *SANITIZED, source, *link, "-lfmilib_shared"]
    subprocess.run(line, cwd=tmp_path, check=True)
    folder = Path(fmpy.extract(tmp_path / "p.fmu", tmp_path / "p"))
    rebuild = ["gcc", *SANITIZED, "-shared", "-fPIC", "sources/all.c", "-lm"]
    for step in (["true"], [*rebuild, "-o", "binaries/linux64/p.so"]):
        subprocess.run(step, cwd=folder, check=True)
        written = subprocess.check_output(
            [tmp_path / "a.out", folder], input=INPUTS.tobytes()
        )
        near(np.frombuffer(written).reshape(-1, 2), LATER)


def test_names_stay_text(sh):
    names = ["time [ms]", "valve", *HOSTILE]
    frame = table(0)
    frame.insert(0, "t", 20.0 * frame.index)
    frame.to_csv("odd.csv", index=False, header=names)
    command("store", "fit", "auto", "m", "odd.csv", "--inputs", "valve,2")
    for output in ("9 é.c", "m.fmu"):
        command("store", "export", "m", "-o", output)
    assert fmpy.validation.validate_fmu("m.fmu") == []
    description = fmpy.read_model_description("m.fmu")
    names = [one.name for one in description.modelVariables]
    assert names == ["valve", HOSTILE[1], *HOSTILE[::2]]
    assert float(description.defaultExperiment.stepSize) == 0.02
    assert {one.compress_type for one in zipfile.ZipFile("m.fmu").infolist()} == {8}
    subprocess.run(
        ["gcc", *STRICT, "-shared", "-fPIC", "9 é.c", "-o", "m.so", "-lm"], check=True
    )
    library = ctypes.CDLL("./m.so")
    for kind, wanted in (("input", ["valve", HOSTILE[1]]), ("output", HOSTILE[::2])):
        found = (ctypes.c_char_p * 3).in_dll(library, f"model_9____{kind}_names")
        assert list(found) == [*map(str.encode, wanted), None]


def test_an_fmu_has_the_data_s_units(sh):
    units = {"valve": "%", "fan": "1/s", "x": "m", "y": '"<Pa>'}
    variables = table(0).to_xarray().rename(index="time")
    for name, unit in units.items():
        variables[name].attrs["units"] = unit
    variables.to_netcdf("train.nc")
    sh("fit auto m train.nc --var x,y --inputs valve,fan")
    sh("export m -o m.fmu")
    assert fmpy.validation.validate_fmu("m.fmu") == []
    found = fmpy.read_model_description("m.fmu").modelVariables
    assert {one.name: one.unit for one in found} == units


def test_two_models_link_into_one_cpp_program(plant, spirals, tmp_path):
    plant.export(tmp_path / "plant.c")
    spirals.export(
        tmp_path / "orrery.c", [1.0, 0.0], parameter={"decay": 0.9, "angle": 0.2}
    )
    (tmp_path / "main.cc").write_text("""
        #include <iostream>
        #include "orrery.h"
        #include "plant.h"
        int main() {
          double a[PLANT_MEMORY], b[ORRERY_MEMORY], u[] = {0.5, 0.25}, y[4];
          plant_reset(a), plant_step(a, u), plant_read(a, y);
          orrery_reset(b), orrery_step(b, nullptr), orrery_read(b, y + 2);
          std::cout.write(reinterpret_cast<char*>(y), sizeof y);
        }""")
    subprocess.run(["gcc", *STRICT, "-O2", "-c", "plant.c"], cwd=tmp_path, check=True)
    subprocess.run(["g++", "main.cc", "plant.o", "orrery.c"], cwd=tmp_path, check=True)
    found = np.frombuffer(subprocess.check_output(tmp_path / "a.out"))
    near(found[:2], respond(np.vstack([TRAINING, [0.5, 0.25]]))[-1])
    near(found[2:], [0.9, 0.2])


def test_a_stepper_checks_what_it_is_given(plant, spirals):
    stepper = plant.stepper()
    near(stepper.step({"fan": INPUTS[0, 1], "valve": INPUTS[0, 0]}), LATER[0])
    for wrong in (None, 1.0, [1.0], {"fan": 1.0}, [np.nan, 0], pd.Series([1.0, 2.0])):
        with pytest.raises(ValueError, match="inputs"):
            stepper.step(wrong)
    with pytest.raises(ValueError, match="columns"):
        stepper.start(NEW[["y", "x"]], INPUTS)
    with pytest.raises(ValueError, match="shape"):
        stepper.start(TRUTH, INPUTS[1:])
    near(pickle.loads(pickle.dumps(stepper)).step(INPUTS[1]), LATER[1])
    stepper.reset()
    near(stepper.step(INPUTS[0]), LATER[0])

    stepper = spirals.stepper()
    stepper.set_parameter({"decay": 1e200})
    stepper.start([1.0, 0.0])
    with pytest.raises(FloatingPointError):
        [stepper.step() for _ in range(3)]


def test_rest_and_umbridge_differentiate(plant, spirals, store, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    random = np.random.default_rng(0)
    with serving(store, "--umbridge", "embedded,embedded-spirals") as where:
        url = f"http://{where['http']}"

        def post(verb, **body):
            headers = {"Authorization": f"Bearer {TOKEN}"}
            return requests.post(
                f"{url}/v1/models/embedded:{verb}", json=body, headers=headers
            )

        start = {"initial": TRUTH[9].tolist(), "future_inputs": [[0, 0]]}
        found = post("linearize", **start).json()
        near(np.array(found["C"]) @ found["B"], UNITS @ B)
        found = post("differentiate", **start, steps=1, weights=[[1, 0]]).json()
        near(found["future_inputs"], B[:1])
        assert "either" in post("differentiate", **start, steps=1).text
        assert b"embedded_step" in post("program", format="h").content

        config = {"steps": 4, "every": 2}
        for name, given in (
            ("embedded", [[*TRUTH[9], *INPUTS[9:14].ravel()]]),
            ("embedded-spirals", [[1.0, 0.5], [0.93, 0.2]]),
        ):
            model = umbridge.HTTPModel(f"{url}/umbridge", name)
            assert model.get_input_sizes(config) == list(map(len, given))
            for index, vector in enumerate(given):
                change, weights = random.normal(size=len(vector)), random.normal(size=4)
                moved = [
                    model(
                        [
                            *given[:index],
                            (vector + h * change).tolist(),
                            *given[index + 1 :],
                        ],
                        config,
                    )[0]
                    for h in (1e-6, -1e-6)
                ]
                pushed = model.apply_jacobian(0, index, given, change.tolist(), config)
                assert_allclose(pushed, np.subtract(*moved) / 2e-6, 1e-5)
                slopes = model.gradient(0, index, given, weights.tolist(), config)
                near(slopes @ change, weights @ pushed)


def test_the_manual_s_control_loop_holds_the_level(tmp_path, monkeypatch, client):
    monkeypatch.chdir(tmp_path)
    names = {"client": client}
    for example in examples("export.md", "python"):
        exec(example, names)
    Path("loop.c").write_text(examples("export.md", "c")[0])
    Path("open.f90").write_text(examples("export.md", "fortran")[0])
    script = next(text for text in examples("export.md", "sh") if "loop.c" in text)
    names["model"].export("tank.c")
    printed = subprocess.check_output(["bash", "-ec", script], text=True)
    valve, level, later = map(float, re.findall(r"\d\.\d+", printed))
    # The true tank is at rest where the inflow, u, equals the outflow, √h.
    assert (level, valve) == pytest.approx((0.5, 0.5**0.5), abs=0.005)
    assert later == pytest.approx(0.8**2, abs=0.01)
    assert names["level"] == pytest.approx(0.5, abs=0.001)
