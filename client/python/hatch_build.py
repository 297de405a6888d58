"""Compiles the API's .proto files into the package when it is built.

The result is a descriptor set. Generated code would refuse every protobuf runtime
older than the compiler, and a notebook's other packages often hold that back.
"""

import subprocess
import sys
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

DESCRIPTORS = "src/orrery/api.binpb"


class CompileApi(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        build_data["artifacts"].append(DESCRIPTORS)
        if (root / "PKG-INFO").exists():  # A source archive has them already.
            return
        subprocess.run(
            [
                sys.executable,
                "-m",
                "grpc_tools.protoc",
                "--proto_path=.",
                "--include_imports",
                f"--descriptor_set_out={root / DESCRIPTORS}",
                "orrery/v1/orrery.proto",
            ],
            cwd=root.parents[1] / "proto",
            check=True,
        )
