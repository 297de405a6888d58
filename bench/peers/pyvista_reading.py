"""Reads fields of an OpenFOAM case at all its times: pyvista_reading FOLDER U,p"""

import json
import sys
from pathlib import Path

import pyvista

from bench.peers.stopwatch import timed


def read(folder: str, fields: list[str]) -> float:
    Path(folder, "case.foam").touch()
    reader = pyvista.OpenFOAMReader(f"{folder}/case.foam")
    reader.cell_to_point_creation = False
    reader.disable_all_cell_arrays()
    reader.disable_all_patch_arrays()
    reader.enable_patch_array("internalMesh")
    for name in fields:
        reader.enable_cell_array(name)
    total = 0.0
    for value in reader.time_values:
        reader.set_active_time_value(value)
        mesh = reader.read()["internalMesh"]
        total += sum(float(mesh.cell_data[name].sum()) for name in fields)
    return total


if __name__ == "__main__":
    seconds, total = timed(lambda: read(sys.argv[1], sys.argv[2].split(",")))
    print(json.dumps({"seconds": seconds, "sum": total}))
