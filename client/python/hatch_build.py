"""Compiles the API's .proto files, and the C runtime, into the package.

The first gives a descriptor set. Generated code would refuse every protobuf runtime
older than the compiler, and a notebook's other packages often hold that back. The
second is for `Model.stepper`, and is left out where there is no C compiler.
"""

import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

PACKAGE = "src/orrery"


class Compile(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        package = root / PACKAGE
        made = ["api.binpb", "runtime.c", "runtime.h"]
        if not (root / "PKG-INFO").exists():  # A source archive has these already.
            write_descriptors(root.parents[1] / "proto", package / made[0])
            for name in made[1:]:
                shutil.copy(root.parents[1] / "runtime" / name, package)
        compiler = shlex.split(os.environ.get("CC") or "cc")
        if self.target_name == "wheel" and shutil.which(compiler[0]):
            made.append("libruntime.so")
            flags = ["-std=c99", "-O3", "-fPIC", "-fno-semantic-interposition"]
            line = [*compiler, *flags, "-shared", "runtime.c", "-o", made[-1], "-lm"]
            subprocess.run(line, cwd=package, check=True)
            platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
            build_data.update(pure_python=False, tag=f"py3-none-{platform}")
        build_data["artifacts"] += [f"{PACKAGE}/{name}" for name in made]


def write_descriptors(protos: Path, output: Path) -> None:
    subprocess.run(
        [
            sys.executable,
            "-m",
            "grpc_tools.protoc",
            "--proto_path=.",
            "--include_imports",
            f"--descriptor_set_out={output}",
            "orrery/v1/orrery.proto",
        ],
        cwd=protos,
        check=True,
    )
