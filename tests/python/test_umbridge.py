"""The UM-Bridge routes, through the protocol's own client and as plain HTTP."""

import json
import subprocess

import numpy as np
import pytest
import requests
import umbridge
from numpy.testing import assert_allclose, assert_array_equal
from support import FAMILIES, PROGRAM, examples, serving, wave

pytestmark = pytest.mark.filterwarnings("ignore::orrery.OrreryWarning")

OFFERED = [f"wave-{family}" for family in FAMILIES]
OFFERED += ["delayed", "ordered", "sea@best", "grows"]
START = wave(1).ravel().tolist()
# Complex, with a point that is masked.
SEA = np.exp(0.3j * np.arange(60))[:, None] * [1, np.nan, 2 - 1j]


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture(scope="module")
def url(client, models, store):
    client.fit_koopman(wave(100)[:, 0, 0], name="delayed", delays=4)
    client.fit_cnm(wave(600), name="ordered", clusters=6, order=3)
    client.fit_koopman(SEA, name="sea", delays=1).set_alias("best")
    client.fit_koopman(2.0 ** np.arange(20), name="grows", delays=1, center=False)
    client.fit_koopman(wave(50), name="private")
    limits = ["--max-request-bytes=100000", "--max-result-bytes=10000000"]
    with serving(store, "--umbridge", ",".join(OFFERED), *limits) as where:
        yield f"http://{where['http']}/umbridge"


def post(url, endpoint, **body):
    """Without a content type, as the protocol's tests do."""
    return requests.post(f"{url}/{endpoint}", json.dumps({"name": "wave-atlas"} | body))


def test_only_the_named_models_are_offered(url):
    assert umbridge.supported_models(url) == OFFERED
    assert isinstance(requests.get(f"{url}/Info").json()["protocolVersion"], float)
    for name, derivatives in (("wave-atlas", True), ("wave-cnm", False)):
        assert post(url, "ModelInfo", name=name).json()["support"] == {
            "Evaluate": True,
            "Gradient": derivatives,
            "ApplyJacobian": derivatives,
            "ApplyHessian": False,
        }
    assert requests.get(url.replace("umbridge", "v1/models")).status_code == 401


@pytest.mark.parametrize(
    "config",
    [
        {"steps": 1},
        {"steps": 12000},
        {"steps": 9, "every": 4, "points": [7, 2], "seed": 3},
    ],
)
def test_a_forecast_has_our_numbers(url, model, config):
    bridged = umbridge.HTTPModel(url, model.name)
    ours = model.forecast(START, **config).states.ravel()
    assert bridged.get_input_sizes(config) == [12]
    assert bridged.get_output_sizes(config) == [ours.size]
    assert_array_equal(bridged([START], config), [ours])


def test_the_default_is_one_step(url):
    output = post(url, "Evaluate", input=[START]).json()
    assert list(output) == ["output"]
    assert_allclose(output["output"], [wave(1, first=1).ravel()], atol=1e-3)


def test_delays_take_their_history(url):
    bridged = umbridge.HTTPModel(url, "delayed")
    (size,) = bridged.get_input_sizes()
    series = wave(size + 5)[:, 0, 0]
    assert size >= 4
    output = bridged([series[:size].tolist()], {"steps": 5})
    assert_allclose(output, [series[size:]], atol=1e-6)


def test_a_cnm_may_be_given_history(url, client):
    bridged, model = umbridge.HTTPModel(url, "ordered"), client.model("ordered")
    assert bridged.get_input_sizes() == [12]
    rows = wave(model.summary.history)
    output = bridged([rows.ravel().tolist()], {"history": len(rows), "steps": 5})
    assert len(rows) > 1
    assert_array_equal(output, [model.forecast(rows, 5).states.ravel()])


def test_masked_points_are_left_out_and_complex_ones_take_two_values(url):
    values = SEA[:, [0, 2]].copy().view(float)
    output = umbridge.HTTPModel(url, "sea@best")([values[0].tolist()], {"steps": 3})
    assert_allclose(output, [values[1:4].ravel()], atol=1e-9)
    # The model is linear, so its Jacobian takes one state to the next.
    bridged, start = umbridge.HTTPModel(url, "sea@best"), values[0].tolist()
    change = values[5] - values[0]
    pushed = bridged.apply_jacobian(0, 0, [start], change.tolist())
    assert_allclose(pushed, values[6] - values[1], atol=1e-9)
    assert_allclose(bridged.gradient(0, 0, [start], start) @ change, values[0] @ pushed)


def test_single_values_as_r_and_matlab_write_them(url):
    for name, config in (
        (["wave-atlas"], {"steps": [3], "points": [1]}),
        ("wave-atlas", {"steps": 3.0, "points": 1}),
    ):
        reply = post(url, "OutputSizes", name=name, config=config)
        assert reply.json() == {"outputSizes": [3]}


@pytest.mark.parametrize(
    ("endpoint", "body", "status", "kind", "message"),
    [
        ("Evaluate", {"name": "absent"}, 400, "ModelNotFound", "not offered"),
        ("Evaluate", {"name": "private"}, 400, "ModelNotFound", "not offered"),
        ("InputSizes", {"name": "sea"}, 400, "ModelNotFound", "not offered"),
        ("ModelInfo", {"name": "grows@1"}, 400, "ModelNotFound", "not offered"),
        ("Gradient", {"name": "wave-cnm"}, 400, "UnsupportedFeature", "cnm"),
        ("ApplyHessian", {}, 400, "UnsupportedFeature", "second derivatives"),
        ("Gradient", {"input": [START], "sens": [1]}, 400, "InvalidInput", "have 12"),
        ("Gradient", {"input": [START], "inWrt": 1}, 400, "InvalidInput", "inWrt"),
        ("ApplyJacobian", {"vec": ["a"]}, 400, "InvalidInput", "list of numbers"),
        ("Evaluate", {"input": [[*START, 0]]}, 400, "InvalidInput", "[13] values"),
        ("Evaluate", {"input": [START[:6]] * 2}, 400, "InvalidInput", "[6, 6]"),
        ("Evaluate", {"input": START}, 400, "InvalidInput", "list of lists"),
        ("Evaluate", {"input": [[None] * 12]}, 400, "InvalidInput", "null"),
        ("Evaluate", {"input": [[np.nan] * 12]}, 400, "InvalidInput", "not JSON"),
        ("Evaluate", {"input": [[0] * 99999]}, 413, "InvalidInput", "100000 bytes"),
        (
            "Evaluate",
            {"name": "grows", "input": [[1]], "config": {"steps": 2000}},
            500,
            "InvalidOutput",
            "diverged at step",
        ),
    ],
)
def test_errors_have_the_protocols_form(url, endpoint, body, status, kind, message):
    reply = post(url, endpoint, **body)
    assert reply.status_code == status
    error = reply.json()["error"]
    assert (set(error), error["type"]) == ({"type", "message"}, kind)
    assert message in error["message"]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"steps": 0}, "steps is 0"),
        ({"steps": 2.5}, "config.steps has 2.5"),
        ({"steps": [1, 2]}, "one whole number"),
        ({"steps": 10**18}, "limit of 10000000 bytes"),
        ({"every": 0}, "every is 0"),
        ({"history": 2}, "history is 2"),
        ({"points": [12]}, "point 12"),
        ({"max_norm": -1}, "max_norm"),
        ({"datasets": ["wave"]}, "no key 'datasets'"),
        ({"model": "private"}, "no key 'model'"),
        (7, "must be an object"),
    ],
)
def test_a_bad_config_is_named(url, config, message):
    with pytest.raises(Exception, match=f"InvalidInput: .*{message}"):
        umbridge.HTTPModel(url, "wave-atlas")([START], config)


def test_nothing_is_offered_by_default(store):
    with serving(store) as where:
        assert requests.get(f"http://{where['http']}/umbridge/Info").status_code == 401


def test_a_model_that_cannot_be_offered_stops_the_server(client, store):
    client.fit_atlas(wave(50), name="still", clusters=1, rank=1, dynamics="none")
    for name, http, message in (
        ("absent", "127.0.0.1:0", "absent"),
        ("still", "127.0.0.1:0", "no dynamics"),
        ("still", "off", "--http"),
    ):
        line = [PROGRAM, "serve", "--store", store, "--grpc", "127.0.0.1:0"]
        line += ["--http", http, "--umbridge", name]
        done = subprocess.run(line, capture_output=True, text=True, timeout=60)
        assert done.returncode == 2
        assert message in done.stderr


def test_the_manuals_example(client, store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("wave.npy", wave(300))
    model = client.fit_atlas(wave(300), name="wave", **FAMILIES["atlas"])
    (example,) = examples("umbridge.md", "python")
    found = {}
    with serving(store, "--umbridge", "wave") as where:
        exec(example.replace("127.0.0.1:7421", where["http"]), found)
    ours = model.propagate(found["starts"], 50).states[:, -1, 0, 0]
    assert_allclose(found["ends"], ours, atol=1e-9)
