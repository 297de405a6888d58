"""The server's page, in the browser."""

import contextlib
import json
import os
import pty
import re
import subprocess
import urllib.error
import urllib.request

import numpy as np
import pytest
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.ui import Select
from support import PROGRAM, TOKEN, command, serving, wave

# Keeps each label that the player's button shows, however briefly.
WATCH_PLAYER = """
const node = document.getElementById('animation');
window.labels = new Set();
new MutationObserver(() => labels.add(node.querySelector('button')?.textContent))
    .observe(node, {subtree: true, childList: true});
"""


def sign_in(browser, where, token=TOKEN):
    browser.driver.get(f"http://{where['http']}/")
    browser.wait(browser.find("#token").is_displayed)
    browser.type("#token", token + "\n")


@contextlib.contextmanager
def signed_in(browser, store):
    """Leaves the page before the server stops, which its polling would report."""
    with serving(store) as where:
        sign_in(browser, where)
        browser.wait(browser.find("#workspace").is_displayed)
        yield where
        browser.driver.get("about:blank")


def press(browser, name):
    browser.wait_for_text("button", name)
    browser.driver.find_element("xpath", f"//button[.='{name}']").click()


def upload(browser, path, dt=""):
    browser.find("#upload-file").send_keys(str(path))
    browser.type("#upload [name=dt]", dt)
    press(browser, "Upload")


def start_fit(browser, family, **options):
    Select(browser.find("#fit-family")).select_by_visible_text(family)
    browser.run("document.querySelector('#fit details').open = true")
    for name, value in options.items():
        browser.type(f"#fit [name={name}]", value)
    press(browser, "Fit")


def test_from_an_upload_to_a_forecast(browser, tmp_path):
    np.save(tmp_path / "my wave.npy", wave(300, (8, 6)))
    with signed_in(browser, tmp_path / "store") as where:
        upload(browser, tmp_path / "my wave.npy", dt="0.1")
        browser.wait_for_text("#upload .message", "Added my_wave: 300 snapshots")
        start_fit(browser, "koopman", rank="2", delays="1")
        browser.wait_for_drawing()
        assert browser.texts("#models button") == ["my_wave@1"]
        assert "0.4775" in browser.texts("#report td")

        browser.type("#run-row", "100")
        browser.type("#run-steps", "10")
        browser.run(WATCH_PLAYER)
        press(browser, "Forecast")
        browser.wait(lambda: browser.run("return labels.has('Pause')"))
        browser.wait_for_text("#animation button", "Play")
        assert browser.texts("#animation output") == ["1 time unit"]
        plot = browser.plot("Forecast")
        shown = "return arguments[0].data[1].z"
        future = wave(11, (8, 6), first=100)
        np.testing.assert_allclose(browser.run(shown, plot), future[10], atol=2e-3)
        browser.find("#animation input").send_keys(Keys.LEFT)
        np.testing.assert_allclose(browser.run(shown, plot), future[9], atol=2e-3)

        browser.type("#run-sensors", "3")
        press(browser, "Estimate")
        browser.wait_for_view("#animation", "Error of the estimate")
        rings = "return arguments[0].data[1].x.length"
        assert browser.run(rings, browser.plot("Estimate")) == 3

        press(browser, "Score")
        browser.wait_for_view("#report", "Forecast error")
        press(browser, "Save report")
        saved = browser.downloads / "my_wave@1.html"
        browser.wait(saved.exists)
        requests = browser.requests()
    browser.open_report(saved)
    assert "Forecast error" in browser.texts("h3")
    assert all(url.startswith(f"http://{where['http']}/") for url in requests)
    assert not any(TOKEN in url for url in requests)


def test_a_model_with_inputs_is_fitted_and_run(browser, tmp_path):
    push = np.random.default_rng(0).normal(size=200)
    level = np.convolve(push, 0.5 ** np.arange(60))[:200]
    rows = np.column_stack([push, level])
    np.savetxt(tmp_path / "rig.csv", rows, delimiter=",", header="push,level")
    with signed_in(browser, tmp_path / "store"):
        upload(browser, tmp_path / "rig.csv")
        browser.wait_for_text("#upload .message", "Added rig")
        browser.type("#fit-inputs", "push")
        start_fit(browser, "auto")
        browser.wait_for_view("#report", "Frequency response")
        browser.type("#run-parameter", "gain=2")
        press(browser, "Score")
        browser.wait_for_text("#run .message", "rig@1 has none")
        assert len(browser.errors()) == 1
        browser.type("#run-parameter", "")
        browser.type("#run-row", "150")
        press(browser, "Forecast")
        browser.wait_for_view("#animation", "Inputs")


def test_a_table_is_fitted_with_progress_and_cancelled(browser, tmp_path):
    table = tmp_path / "forces.csv"
    np.savetxt(table, wave(3000, (2,)), delimiter=",", header="lift,drag", comments="")
    with signed_in(browser, tmp_path / "store"):
        upload(browser, table)
        browser.wait_for_text("#upload .message", "Added forces")

        start_fit(browser, "cnm", clusters="-3")
        browser.wait_for_text("#fit .error", "clusters")
        [error] = browser.errors()
        assert "400" in error

        start_fit(browser, "koopman", features="neural:4", epochs="10000")
        browser.wait(lambda: browser.texts("#jobs progress:not([value='0'])"))
        browser.run("document.querySelector('#jobs button').click()")
        browser.wait_for_text("#jobs small", "cancelled")
        assert browser.texts("#models li") == []


def test_ticked_models_are_compared(browser, store):
    command(store, "alias", "cnm", "live")
    with signed_in(browser, store):
        browser.wait_for_text("#models li", "live")
        assert browser.texts("#datasets li") == ["wave400 of 8 × 6"]
        for name in ("koopman@1", "cnm@1"):
            browser.find(f"#models [value='{name}']").click()
        browser.wait_for_text("#report h2", "Comparison")
        assert browser.texts("#report nav button")[1:] == ["koopman@1", "cnm@1"]


def test_only_the_full_token_gets_in(browser, store, tmp_path):
    (tmp_path / "run").write_text("only-for-running-models")
    with serving(store, "--run-token-file", tmp_path / "run") as where:
        for token, cause in (("a-typo", "token"), ("only-for-running-models", "run")):
            sign_in(browser, where, token)
            browser.wait_for_text("#sign-in .error", cause)
            assert not browser.find("#workspace").is_displayed()
            assert len(browser.errors()) == 1
        request = urllib.request.Request(
            f"http://{where['http']}/v1/models:report",
            json.dumps({"models": ["atlas"]}).encode(),
            {"Authorization": "Bearer only-for-running-models"},
        )
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with pytest.raises(urllib.error.HTTPError, match="403"):
            direct.open(request)


def start_server(store, output):
    """Starts a server that prints to that descriptor, and logs all to a pipe."""
    ports = ["--grpc", "127.0.0.1:0", "--http", "127.0.0.1:0"]
    return subprocess.Popen(
        [PROGRAM, "serve", "--store", store, *ports, "--log-level", "debug"],
        env=os.environ | {"ORRERY_TOKEN": TOKEN},
        stdout=output,
        stderr=subprocess.PIPE,
        text=True,
    )


def test_the_address_on_a_terminal_signs_in_once(browser, store):
    screen, terminal = pty.openpty()
    with os.fdopen(screen) as lines, start_server(store, terminal) as server:
        os.close(terminal)
        try:
            printed = "".join(lines.readline() for _ in range(3))
            page, ticket = re.search(r"Open (\S+)#ticket=(\w+)", printed).groups()
            browser.driver.get(f"{page}#ticket={ticket}")
            browser.wait_for_text("#models button", "atlas@1")
            assert browser.driver.current_url == page
            press(browser, "Sign out")
            browser.wait(lambda: browser.texts("#sign-in:not([hidden])"))
            browser.driver.get("about:blank")
            browser.driver.get(f"{page}#ticket={ticket}")
            browser.wait_for_text("#sign-in .error", "used up")
            assert len(browser.errors()) == 1
        finally:
            server.terminate()
        log = server.stderr.read()
    assert "Ticket" in log
    assert TOKEN not in printed + log
    assert ticket not in log


def test_no_ticket_is_printed_into_a_pipe(store):
    with start_server(store, subprocess.PIPE) as server:
        printed = "".join(server.stdout.readline() for _ in range(3))
        server.terminate()
    assert re.search(r"Open http://127.0.0.1:\d+/ in a browser", printed)
    assert TOKEN not in printed
