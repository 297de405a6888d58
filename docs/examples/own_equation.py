"""Gives an atlas the Galerkin projection of your own solver's equation.

The solver here is Burgers' equation, du/dt = linear(u) + bilinear(u, u). Run this in
an empty folder, with `orrery` on the PATH.
"""

import subprocess

import numpy as np
from numpy.typing import NDArray

Fields = NDArray[np.float64]  # The last axis is the grid.

POINTS = 128
DX = 2 * np.pi / POINTS
DT = 0.01


def linear(u: Fields) -> Fields:
    return 0.05 * (np.roll(u, 1, -1) - 2 * u + np.roll(u, -1, -1)) / DX**2


def bilinear(u: Fields, v: Fields) -> Fields:
    return -u * (np.roll(v, -1, -1) - np.roll(v, 1, -1)) / (2 * DX)


def step(u: Fields) -> Fields:
    rates = [np.zeros_like(u)]
    for share in (0, 0.5, 0.5, 1):
        stage = u + share * DT * rates[-1]
        rates.append(linear(stage) + bilinear(stage, stage))
    return u + DT / 6 * (rates[1] + 2 * rates[2] + 2 * rates[3] + rates[4])


def orrery(line: str) -> None:
    subprocess.run(["orrery", *line.split()], check=True)


def project(c: Fields, basis: Fields) -> tuple[Fields, Fields, Fields]:
    """b (r), A (r, r) and B (r, r, r) of the chart c + a @ basis."""
    test = basis  # With --weights, basis * weights.
    constant = test @ (linear(c) + bilinear(c, c))
    slopes = test @ (linear(basis) + bilinear(c, basis) + bilinear(basis, c)).T
    products = np.einsum("in,jkn->ijk", test, bilinear(basis[:, None], basis[None]))
    return constant, slopes, products


def main() -> None:
    states = [0.5 + np.sin(DX * np.arange(POINTS))]
    for _ in range(300):
        states.append(step(states[-1]))
    np.savez("burgers.npz", u=states, dt=DT)

    orrery("fit atlas burgers burgers.npz --clusters 3 --rank 10 --dynamics none")
    orrery("export burgers -o atlas.npz")
    atlas = np.load("atlas.npz")
    charts = map(project, atlas["centroids"], atlas["bases"])
    constants, slopes, products = zip(*charts, strict=True)
    np.savez("equation.npz", b=constants, A=slopes, B=products)
    orrery("attach burgers equation.npz")

    orrery("forecast burgers burgers.npz --row 0 --steps 300 -o forecast.npy")
    error = np.linalg.norm(np.load("forecast.npy") - states[1:])
    print(f"Relative error: {error / np.linalg.norm(states[1:]):.1e}")


if __name__ == "__main__":
    main()
