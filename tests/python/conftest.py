import warnings

import orrery
import pytest
from plants import NEW, table
from support import DT, FAMILIES, TOKEN, Shell, serving, wave


@pytest.fixture(scope="session")
def store(tmp_path_factory):
    return tmp_path_factory.mktemp("store")


@pytest.fixture(scope="session")
def address(store):
    with serving(store) as where:
        yield where["grpc"]


@pytest.fixture(scope="session")
def client(address):
    with orrery.connect(address, token=TOKEN) as client:
        yield client


@pytest.fixture(scope="session")
def models(client):
    """One model of the wave for each family, named wave-FAMILY."""
    with warnings.catch_warnings(action="ignore"):
        return {
            family: getattr(client, f"fit_{family}")(
                wave(600), name=f"wave-{family}", dt=DT, **options
            )
            for family, options in FAMILIES.items()
        }


@pytest.fixture(params=FAMILIES)
def model(request, models):
    return models[request.param]


@pytest.fixture
def sh(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table(0).to_csv("train.csv", index=False)
    NEW.to_csv("new.csv", index=False)
    return Shell(tmp_path)
