"""Writes OpenFOAM cases of a box of hexahedra, with any fields."""

import gzip
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def centers(edges: Sequence[Array]) -> Array:
    """(cells, 3), in the order of the cells: x runs fastest."""
    return _lattice([(one[1:] + one[:-1]) / 2 for one in edges])


def _lattice(axes: Sequence[Array]) -> Array:
    return np.stack(np.meshgrid(*axes[::-1], indexing="ij")[::-1], -1).reshape(-1, 3)


def _faces(counts: Sequence[int]) -> tuple[Array, Array, Array]:
    """The corners (faces, 4), the owners, and the neighbours of the inner faces."""
    points = np.arange(np.prod(np.add(counts, 1))).reshape(np.add(counts, 1)[::-1]).T
    cells = np.arange(np.prod(counts)).reshape(counts[::-1]).T
    inner, outer = [], []
    for axis in range(3):
        turn = np.roll([0, 1, 2], -axis)
        p, c = points.transpose(turn), cells.transpose(turn)
        quads = np.stack(
            [p[:, :-1, :-1], p[:, 1:, :-1], p[:, 1:, 1:], p[:, :-1, 1:]], -1
        )
        inner.append((quads[1:-1].reshape(-1, 4), c[:-1].ravel(), c[1:].ravel()))
        outer.append((quads[0].reshape(-1, 4)[:, ::-1], c[0].ravel()))
        outer.append((quads[-1].reshape(-1, 4), c[-1].ravel()))
    corners, owners = (np.concatenate([x[i] for x in inner + outer]) for i in (0, 1))
    return corners, owners, np.concatenate([x[2] for x in inner])


@dataclass(frozen=True)
class Case:
    folder: Path
    binary: bool = False
    compressed: bool = False

    def write_mesh(self, edges: Sequence[Array], time: str = "constant") -> None:
        corners, owners, neighbours = _faces([len(one) - 1 for one in edges])
        if self.binary:
            starts = 4 * np.arange(len(corners) + 1)
            faces = "faceCompactList", self._list(starts) + self._list(corners.ravel())
        else:
            faces = "faceList", self._list(corners, each="4")
        walls = f"nFaces {len(owners) - len(neighbours)}; startFace {len(neighbours)};"
        for name, kind, body in (
            ("points", "vectorField", self._list(_lattice(edges))),
            ("faces", *faces),
            ("owner", "labelList", self._list(owners)),
            ("neighbour", "labelList", self._list(neighbours)),
            (
                "boundary",
                "polyBoundaryMesh",
                f"1 (walls {{type wall; {walls}}})".encode(),
            ),
        ):
            self._write(f"{time}/polyMesh/{name}", kind, body)

    def write_fields(self, time: float, fields: Mapping[str, Array]) -> None:
        """Each is (cells) or (cells, 3)."""
        for name, values in fields.items():
            kind = "Scalar" if values.ndim == 1 else "Vector"
            body = (
                f"dimensions [0 0 0 0 0 0 0];\n"
                f"internalField nonuniform List<{kind.lower()}>\n".encode()
                + self._list(values)
                + b";\nboundaryField {walls {type zeroGradient;}}\n"
            )
            self._write(f"{time:g}/{name}", f"vol{kind}Field", body)

    def _list(self, values: Array, each: str = "") -> bytes:
        if self.binary:
            items = values.astype(
                "<i4" if values.dtype.kind == "i" else "<f8"
            ).tobytes()
        else:
            lines = "\n".join(f"{each}{one}" for one in values.tolist())
            items = lines.translate(str.maketrans("[]", "()", ",")).encode()
        return b"%d\n(%b)\n" % (len(values), items)

    def _write(self, name: str, kind: str, body: bytes) -> None:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        form = "binary" if self.binary else "ascii"
        header = f"version 2.0; format {form}; class {kind}; object {path.name};"
        text = f"FoamFile {{{header}}}\n".encode() + body
        if self.compressed:
            path, text = path.with_name(f"{path.name}.gz"), gzip.compress(text)
        path.write_bytes(text)
