"""What a newcomer tries first works, or its error says what to do."""

import json
import subprocess
import urllib.error
import urllib.request

import orrery
import pytest
from support import PROGRAM, TOKEN, serving, wave


@pytest.fixture(scope="module")
def rest(store):
    with serving(store) as where:
        yield where["http"]


def forecast(rest, model, **body):
    request = urllib.request.Request(
        f"http://{rest}/v1/models/{model.name}:forecast",
        json.dumps(body).encode(),
        {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json"},
    )
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with direct.open(request) as response:
            return json.load(response)
    except urllib.error.HTTPError as error:
        with error:
            return error.read().decode()


def test_rest_takes_one_bare_state(rest, model):
    state = wave(1)[0]
    listed = forecast(rest, model, initial=[state.tolist()], steps=2)
    assert len(listed["states"]) == 2
    for bare in (state, state.ravel()):
        assert forecast(rest, model, initial=bare.tolist(), steps=2) == listed
    assert "has 12" in forecast(rest, model, initial=[1, 2, 3], steps=2)


def test_rest_says_that_steps_is_required(rest, model):
    assert "is required" in forecast(rest, model, initial=wave(1).tolist())


def test_the_rest_port_is_told_from_the_grpc_port(rest, store):
    with pytest.raises(ConnectionError, match="Use the gRPC port"):
        orrery.connect(rest, token=TOKEN)
    line = [PROGRAM, "--store", store, "--server", rest, "list"]
    outcome = subprocess.run(line, capture_output=True, text=True, check=False)
    assert "Use the gRPC port" in outcome.stderr


def test_a_path_is_told_from_a_data_set(client, models, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "wave.csv").touch()
    model = models["koopman"]
    for path in ("wave.csv", str(tmp_path / "wave.csv"), "/absent/wave.csv"):
        with pytest.raises(ValueError, match=r"wave\.csv: (it is empty|cannot)"):
            model.forecast(path, steps=2)
    client.add_dataset("wave.csv", wave(5))
    assert len(model.forecast("wave.csv", steps=2).states) == 2
    client.delete_dataset("wave.csv")
