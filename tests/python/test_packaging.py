"""The package, installed as users install it, works away from the checkout."""

import os
import re
import shutil
import subprocess
import sys
import zipfile

import pytest
from support import PROGRAM, ROOT, TOKEN, serving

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


def test_the_wheel_with_the_program_needs_nothing_else(tmp_path):
    run(sys.executable, ROOT / "scripts/bundle.py", PROGRAM, tmp_path)
    (bundle,) = tmp_path.glob("orrery-*+bundle-py3-none-manylinux_*.whl")
    site = tmp_path / "site"
    pip("install", "--target", site, bundle)
    bare = {"cwd": tmp_path, "env": {"PYTHONPATH": str(site), "PATH": "/usr/bin"}}
    assert run(sys.executable, "-c", USE, **bare).endswith("[1.8, 1.62]\n1.8\n")

    # Text in another encoding, and units that only UDUNITS knows to be the same.
    for name, unit in (("a.csv", "m/s"), ("b.csv", "m s-1")):
        rows = "".join(f"{0.9**j}\n" for j in range(60))
        (tmp_path / name).write_text(f"Höhe [{unit}]\n{rows}", "latin-1")
    orrery = [site / "bin/orrery", "--store", "store"]
    assert "Höhe" in run(*orrery, "fit", "koopman", "m", "a.csv", **bare)
    run(*orrery, "evaluate", "m", "--on", "b.csv", **bare)

    loaded = re.findall(
        r"(lib\S+?)\.so\S* => (\S+)", run("ldd", site / "orrery_program/orrery")
    )
    foreign = {name for name, path in loaded if not path.startswith(str(site))}
    assert foreign <= {
        "libc",
        "libm",
        "libresolv",
        "libstdc++",
        "libgcc_s",
        "libz",
        "libexpat",
    }
    with zipfile.ZipFile(bundle) as files:
        (notice,) = [name for name in files.namelist() if name.endswith("NOTICE")]
        assert re.search(r"\nfftw3 \d", files.read(notice).decode())


def test_the_released_client_runs_its_manual_on_this_server(tmp_path):
    archive = ["git", "-C", ROOT, "archive", "-o", tmp_path / "old.tar", "4703c22"]
    if subprocess.run(archive, check=False).returncode != 0:
        pytest.skip("this copy of the source has no history")
    run("tar", "-xf", "old.tar", cwd=tmp_path)
    pip("install", "--target", tmp_path / "site", tmp_path / "client/python")
    manual = (tmp_path / "docs/python.md").read_text()
    script = "\n".join(re.findall(r"(?ms)^```python\n(.*?)^```", manual))
    script += "assert not hasattr(client, 'fit_auto')\n"
    script += "assert abs(future - field[1000:1100]).max() < 1e-6"
    (tmp_path / "models").mkdir()
    (tmp_path / "models/token").write_text(TOKEN)
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    with serving(tmp_path / "served") as where:
        script = script.replace("127.0.0.1:7420", where["grpc"])
        run(sys.executable, "-c", script, cwd=tmp_path, env=environment)
