"""A generic gRPC tool, which knows the API only by reflection."""

import base64
import json
import os
import shutil
import subprocess

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import TOKEN, examples, wave

pytestmark = [
    pytest.mark.skipif(not shutil.which("grpcurl"), reason="grpcurl is not on PATH"),
    pytest.mark.filterwarnings("ignore::orrery.OrreryWarning"),
]


def states_in(printed):
    """The values of "states" among the JSON objects that grpcurl printed."""
    replies = json.loads("[" + printed.replace("}\n{", "},{") + "]")
    arrays = [reply["array"] for reply in replies if "array" in reply]
    parts = [each["tensor"]["data"] for each in arrays if each["name"] == "states"]
    return np.frombuffer(b"".join(map(base64.b64decode, parts)))


def test_a_forecast_has_our_numbers(address, model):
    start = {"shape": [1, 3, 4], "data": base64.b64encode(wave(1).tobytes()).decode()}
    request = json.dumps({"model": model.name, "initial": start, "steps": 6})
    line = ["grpcurl", "-plaintext", "-H", f"authorization: Bearer {TOKEN}"]
    line += ["-d", request, address, "orrery.v1.Orrery/Forecast"]
    printed = subprocess.check_output(line, text=True)
    assert_array_equal(states_in(printed), model.forecast(wave(1), 6).states.ravel())


def test_the_manuals_example(address, client):
    client.add_dataset("wave", wave(100))
    model = client.fit_koopman("wave", name="wave")
    (example,) = [text for text in examples("api.md", "sh") if "grpcurl" in text]
    printed = subprocess.check_output(
        ["sh", "-ec", example.replace("127.0.0.1:7420", address)],
        env=os.environ | {"ORRERY_TOKEN": TOKEN},
        text=True,
    )
    described, brace, replies = printed.partition("\n{")
    assert "int64 steps" in described
    assert_array_equal(
        states_in(brace + replies), model.forecast("wave", 10).states.ravel()
    )
