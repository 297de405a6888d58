"""PyDMD's default DMD. Arguments: FILE RANK."""

import sys
from pathlib import Path

from pydmd import DMD

from bench.cases import snapshots
from bench.peers.spectrum import report_fit

if __name__ == "__main__":
    dmd = DMD(svd_rank=int(sys.argv[2]))
    report_fit(lambda: dmd.fit(snapshots(Path(sys.argv[1])).T).eigs)
