"""kooplearn's Nyström estimator. Arguments: FILE LANDMARKS GAMMA RANK ALPHA."""

import sys
from pathlib import Path

from kooplearn.kernel import NystroemKernelRidge

from bench.cases import snapshots
from bench.peers.spectrum import report_fit

if __name__ == "__main__":
    file, landmarks, gamma, rank, alpha = sys.argv[1:]
    model = NystroemKernelRidge(
        int(rank),
        kernel="rbf",
        gamma=float(gamma),
        alpha=float(alpha),
        n_centers=int(landmarks),
        random_state=0,
    )
    report_fit(lambda: model.fit(snapshots(Path(file))).eig())
