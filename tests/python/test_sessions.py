"""Connections, private servers, progress, Ctrl-C and large arrays."""

import os
import signal
import subprocess
import sys
import tracemalloc

import numpy as np
import orrery
import pytest
from numpy.testing import assert_allclose
from support import TOKEN, examples, serving, wait_until, wave

LONG_FIT = """
import numpy as np, orrery
client = orrery.local(progress=True)
noise = np.random.default_rng(0).normal(size=(20000, 100))
try:
    client.fit_atlas(noise, effort=100)
except KeyboardInterrupt:
    job = client.jobs()[0]
    print(job.cancel_requested or job.state == "CANCELLED", client.models())
"""


def python(script, folder):
    """Runs a script as a terminal would: as a process group of its own."""
    return subprocess.Popen(
        [sys.executable, "-c", script],
        env=os.environ | {"TMPDIR": str(folder)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def test_a_token_comes_from_an_argument_a_file_or_the_environment(
    address, tmp_path, monkeypatch
):
    for token in (None, "another"):
        with pytest.raises(PermissionError, match="token"):
            orrery.connect(address, token=token)
    (tmp_path / "token").write_text(TOKEN + "\n")
    orrery.connect(address, token_file=tmp_path / "token").close()
    monkeypatch.setenv("ORRERY_TOKEN", TOKEN)
    monkeypatch.setenv("ORRERY_SERVER", address)
    with orrery.connect() as client, pytest.raises(LookupError, match="absent"):
        client.model("absent")


def test_tls(store, tmp_path):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    line = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes"]
    line += ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*line, "-out", certificate, "-keyout", key], check=True)
    with serving(store, "--tls-cert", certificate, "--tls-key", key) as where:
        orrery.connect(where["grpc"], token=TOKEN, tls_ca=certificate).close()
        with pytest.raises(ConnectionError, match="no server answers"):
            orrery.connect(where["grpc"], token=TOKEN)


def test_a_private_server_keeps_models_in_a_given_store(tmp_path):
    with orrery.local(tmp_path / "store") as client:
        client.fit_koopman(wave(50), name="kept")
    with orrery.local(tmp_path / "store") as client:
        assert client.model("kept").version == 1


def test_an_absent_server_is_told_at_once(tmp_path):
    address = f"unix:{tmp_path}/socket"
    with pytest.raises(ConnectionError, match=f"no server answers at {address}"):
        orrery.connect(address)


def test_a_private_server_that_cannot_start_says_why(tmp_path):
    with pytest.raises(FileNotFoundError, match="ORRERY_PROGRAM"):
        orrery.local(program=tmp_path / "absent")
    (tmp_path / "file").touch()
    with pytest.raises(RuntimeError, match="did not start.*file"):
        orrery.local(tmp_path / "file")


def test_a_model_keeps_its_private_server_alive():
    model = orrery.local().fit_koopman(wave(50))
    assert_allclose(model.forecast(wave(50), 2).states, wave(2, first=50), atol=1e-6)


def test_a_private_server_ends_when_python_is_killed(tmp_path):
    script = (
        "import orrery, time; c = orrery.local(); print(flush=True); time.sleep(99)"
    )
    with python(script, tmp_path) as child:
        child.stdout.readline()
        assert list(tmp_path.glob("*/store/orrery.db"))
        child.kill()
    # The folder is removed only after the server has ended.
    wait_until(lambda: not list(tmp_path.iterdir()))


def test_a_long_fit_shows_a_bar_and_ctrl_c_cancels_it(tmp_path):
    with python(LONG_FIT, tmp_path) as child:
        # Each redrawing reads as a line.
        assert any("%|" in bar and "uploading" not in bar for bar in child.stderr)
        os.killpg(child.pid, signal.SIGINT)
        assert child.communicate()[0] == "True []\n"
    assert not list(tmp_path.iterdir())


@pytest.mark.filterwarnings("ignore::orrery.OrreryWarning")
def test_a_gigabyte_goes_through_a_fit_and_back(client):
    rng = np.random.default_rng(0)
    data = rng.normal(size=(2048, 3)) @ rng.normal(size=(3, 256 * 256))
    data = data.reshape(2048, 256, 256)
    assert data.nbytes == 1 << 30

    tracemalloc.start()
    model = client.fit_atlas(data, clusters=1, rank=3, dynamics="none")
    assert tracemalloc.get_traced_memory()[1] < data.nbytes / 16
    back = model.project(data, reconstruction=True).reconstruction
    assert tracemalloc.get_traced_memory()[1] < data.nbytes * 1.25
    tracemalloc.stop()

    assert back.shape == data.shape
    assert all(abs(a - b).max() < 1e-8 for a, b in zip(back, data, strict=True))


@pytest.mark.filterwarnings("ignore::orrery.OrreryWarning")
def test_the_manuals_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = {}
    with serving("models") as where:
        (tmp_path / "models/token").write_text(TOKEN)
        for example in examples("python.md", "python"):
            exec(example.replace("127.0.0.1:7420", where["grpc"]), found)
    assert found["frequency"] == pytest.approx(3 / 2 / np.pi)
    assert_allclose(found["future"], found["field"][1000:1100], atol=1e-3)
    # The model is linear, so the noise on the start sets the spread of the ends.
    assert found["ends"].shape == (500,)
    assert found["low"] < found["field"][1049, 0] < found["high"] < found["low"] + 0.1
