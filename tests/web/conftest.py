import numpy as np
import pytest
from browser import Browser
from support import DT, command, wave


@pytest.fixture(scope="session")
def chromium(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("downloads"))
    yield browser
    browser.driver.quit()


@pytest.fixture
def browser(chromium):
    """A test fails if it leaves an error in the console."""
    chromium.requests()
    yield chromium
    chromium.driver.get("about:blank")
    assert chromium.errors() == []


@pytest.fixture(scope="session")
def store(tmp_path_factory):
    """Has the data set "wave", of 8 x 6 fields, and a model of each family."""
    store = tmp_path_factory.mktemp("store")
    data = tmp_path_factory.mktemp("data") / "wave.npy"
    np.save(data, wave(400, (8, 6)) + wave(400, (8, 6)) ** 2)
    command(store, "data", "add", "wave", data, "--dt", DT)
    for family, options in {
        "atlas": ["--clusters", 3, "--rank", 3],
        "cnm": ["--clusters", 8, "--order", 1],
        "koopman": ["--rank", 4, "--delays", 1],
    }.items():
        command(store, "fit", family, family, "dataset:wave", *options)
    return store
