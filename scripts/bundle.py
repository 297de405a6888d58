"""Builds the wheel that carries the program: bundle.py PROGRAM FOLDER

It is the client's own wheel, with the module in client/python/bundle, the program
and the libraries that auditwheel finds for it.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parents[1]
UNITS = Path("/usr/share/xml/udunits")
# What is compiled in or copied, and so is not among the shared libraries.
INCLUDED = [
    "libeigen3-dev",
    "liblapacke-dev",
    "libcereal-dev",
    "libcli11-dev",
    "nlohmann-json3-dev",
    "rapidjson-dev",
    "libsqlitecpp-dev",
    "grpc-proto",
    "python3-plotly",
    "libudunits2-data",
]
NOTICE = """\
Orrery's own source, which includes the Python package, is under the MIT licence.

The program in this wheel links FFTW, which is under the GNU General Public License,
version 2 or later, and libraries under the Apache License 2.0. As a whole it may
therefore be passed on only under the GPL, version 3 or later.

It holds parts of the Debian 12 source packages below. The folder `debian` has the
terms of each, and `common-licenses` the texts that those refer to. Their source is
at https://snapshot.debian.org.

"""


def run(*line: str | Path, folder: Path | None = None, **settings: str) -> str:
    # auditwheel looks for patchelf on the PATH.
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    environment = os.environ | {"PATH": path} | settings
    return subprocess.check_output(line, cwd=folder, env=environment, text=True)


def libraries_of(program: Path) -> dict[str, Path]:
    found = re.findall(r"(\S+) => (/\S+)", run("ldd", program))
    return {name: Path(path).resolve() for name, path in found}


def replace_icu_tables(libraries: dict[str, Path], folder: Path) -> None:
    """Makes a stand-in for ICU's tables, which would add 30 MB."""
    folder.mkdir()
    # Orrery converts with iconv, and so reads none of them.
    tables = next(name for name in libraries if name.startswith("libicudata"))
    source = f"const char icudt{tables.split('.')[-1]}_dat[64] = {{0}};"
    (folder / "empty.c").write_text(source)
    soname = f"-Wl,-soname,{tables}"
    run("cc", "-shared", "-fPIC", soname, "empty.c", "-o", tables, folder=folder)


def add_licences(folder: Path, libraries: dict[str, Path]) -> None:
    # dpkg knows a file under /lib or under /usr/lib.
    patterns = [f"*{str(path).removeprefix('/usr')}" for path in libraries.values()]
    owners = {line.split(":")[0] for line in run("dpkg", "-S", *patterns).splitlines()}
    form = "${Package} ${source:Package} ${source:Version}\n"
    listed = run("dpkg-query", "-Wf", form, *owners - {"libc6"}, *INCLUDED)
    (folder / "debian").mkdir(parents=True)
    sources = set()
    for package, source, version in map(str.split, listed.splitlines()):
        shutil.copy(f"/usr/share/doc/{package}/copyright", folder / "debian" / source)
        sources.add(f"{source} {version}\n")
    shutil.copytree("/usr/share/common-licenses", folder / "common-licenses")
    shutil.copy(ROOT / "LICENSE", folder)
    (folder / "NOTICE").write_text(NOTICE + "".join(sorted(sources)))


def describe_bundle(info: Path) -> None:
    """Its version is above the client's own, so that pip replaces that."""
    text = (info / "METADATA").read_text()
    text = re.sub(r"(?m)^Version: .*", r"\g<0>+bundle", text)
    licence = "License-Expression: MIT AND GPL-3.0-or-later\nLicense-File: NOTICE"
    (info / "METADATA").write_text(
        re.sub(r"(?m)^License-Expression: .*", licence, text)
    )
    scripts = "[console_scripts]\norrery = orrery_program:main\n"
    (info / "entry_points.txt").write_text(scripts)
    info.rename(info.with_name(f"{info.stem}+bundle.dist-info"))


def build(program: Path, output: Path, work: Path) -> None:
    module = [sys.executable, "-P", "-m"]
    offline = ["--no-index", "--no-deps", "--no-build-isolation"]
    run(*module, "pip", "wheel", *offline, "-w", work / "thin", ROOT / "client/python")
    run(*module, "wheel", "unpack", "-d", work / "tree", *work.glob("thin/*"))
    (tree,) = work.glob("tree/*")
    (info,) = tree.glob("*.dist-info")

    bundle = tree / "orrery_program"
    shutil.copytree(UNITS, bundle / "units")
    shutil.copy(ROOT / "client/python/bundle/orrery_program.py", bundle / "__init__.py")
    run("strip", program, "-o", bundle / "orrery")
    libraries = libraries_of(program)
    replace_icu_tables(libraries, work / "slim")
    add_licences(info / "licenses", libraries)
    describe_bundle(info)

    run(*module, "wheel", "pack", "-d", work, tree)
    repair = [*module, "auditwheel", "repair", "-w", str(output)]
    run(*repair, *work.glob("*.whl"), LD_LIBRARY_PATH=str(work / "slim"))


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        build(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve(), Path(scratch))
