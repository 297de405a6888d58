"""The package, installed as users install it, works away from the checkout."""

import os
import shutil
import subprocess
import sys

import pytest
from support import ROOT

USE = """
import numpy as np, orrery
print(orrery.__file__)
with orrery.local() as client:
    model = client.fit_koopman(0.9 ** np.arange(60), delays=1, center=False)
    print(model.forecast(2.0, 2).states.round(9).tolist())
    print(model.stepper(2.0).step().round(9))
"""


def run(*line, **options):
    done = subprocess.run(
        line, check=True, stdout=subprocess.PIPE, text=True, **options
    )
    return done.stdout


def pip(verb, *words):
    """Builds with this environment's pinned tools, and asks no registry."""
    offline = ["--no-index", "--no-deps", "--no-build-isolation"]
    run(sys.executable, "-m", "pip", verb, *offline, *words)


def wheel(folder):
    pip("wheel", "--wheel-dir", folder, ROOT / "client/python")
    return next(folder.glob("orrery-*.whl"))


def git_url(folder):
    for part in ("proto", "runtime", "client/python"):
        shutil.copytree(ROOT / part, folder / part)
    shutil.copy(ROOT / ".gitignore", folder)
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@invalid"]
    for words in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "All"]):
        run(*git, *words)
    assert "api.binpb" not in run(*git, "ls-files")
    return f"git+{folder.as_uri()}#subdirectory=client/python"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_package_fits_and_forecasts(source, tmp_path):
    site = tmp_path / "site"
    pip("install", "--target", site, source(tmp_path / "source"))
    shutil.rmtree(tmp_path / "source")
    environment = os.environ | {"PYTHONPATH": str(site)}
    printed = run(sys.executable, "-c", USE, cwd=tmp_path, env=environment)
    assert printed == f"{site}/orrery/__init__.py\n[1.8, 1.62]\n1.8\n"
    assert (site / "orrery/py.typed").exists()
