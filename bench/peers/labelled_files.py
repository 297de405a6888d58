"""pandas for tables and xarray for NetCDF. Arguments: read|write FILE..."""

import json
import sys
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from bench.peers.stopwatch import timed


def read(files: list[Path]) -> Any:
    if files[0].suffix == ".nc":
        return xr.load_dataset(files[0], engine="netcdf4")
    with files[0].open() as text:
        dated = ":" in text.readline() + text.readline()
    return pd.concat(pd.read_csv(f, index_col=0, parse_dates=dated) for f in files)


def write(data: Any, file: Path) -> None:
    if file.suffix == ".nc":
        data.to_netcdf(file, engine="netcdf4")
    else:
        data.to_csv(file)


if __name__ == "__main__":
    paths = [Path(name) for name in sys.argv[2:]]
    seconds, loaded = timed(lambda: read(paths))
    if sys.argv[1] == "write":
        seconds, _ = timed(lambda: write(loaded, paths[0]))
    print(json.dumps({"seconds": seconds}))
