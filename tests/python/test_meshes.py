"""CFD cases and mesh files, in and out. meshio stands for other programs."""

import json
import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import meshio
import netCDF4
import numpy as np
import orrery
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import PROGRAM, TOKEN, examples, serving

from bench import foam

pytestmark = pytest.mark.skipif(
    not Path(PROGRAM).with_name("orrery-mesh").exists(),
    reason="./run build --mesh has not been run",
)

# Graded along x, and one cell thick, as a solver's 2-D meshes are.
EDGES = [np.linspace(0, 2, 13) ** 2, np.linspace(0, 1, 6), np.array([0, 0.1])]
CENTERS = foam.centers(EDGES)
VOLUMES = np.tile(np.diff(EDGES[0]), 5) * 0.2 * 0.1
STEPS = 40
FIT = "fit koopman m {} --rank 2 --delays 1"


def flow(step, places=CENTERS):
    """A travelling wave, with a pressure in other units."""
    phase = places[:, 0] + 2 * places[:, 1] - 0.3 * step
    velocity = np.column_stack([np.sin(phase), 0.1 * np.cos(phase), 0 * phase])
    return {"U": velocity, "p": 1000 * np.cos(phase)}


def close(found, expected):
    assert_allclose(found, expected, 0, 2e-5 * np.abs(expected).max())


def write_case(folder, pieces=0, **form):
    case = foam.Case(Path(folder), **form)
    case.write_mesh(EDGES)
    case.write_fields(0, {name: 0 * values for name, values in flow(0).items()})
    parts = [(case, EDGES)] if not pieces else []
    for i in range(pieces):
        edges = [EDGES[0][12 * i // pieces : 12 * (i + 1) // pieces + 1], *EDGES[1:]]
        parts.append((foam.Case(case.folder / f"processor{i}", **form), edges))
    for part, edges in parts:
        part.write_mesh(edges)
        for step in range(1, STEPS + 1):
            part.write_fields(step / 10, flow(step, foam.centers(edges)))
    return case


def triangles(step):
    """With U on the points and p on the cells."""
    x, y = np.meshgrid(EDGES[0], EDGES[1])
    points = np.column_stack([x.ravel(), y.ravel(), 0 * x.ravel()])
    first = np.arange(x.size).reshape(x.shape)[:-1, :-1].reshape(-1, 1)
    cells = np.vstack([first + np.array([0, 1, 14]), first + np.array([0, 14, 13])])
    on_cells = {"p": [flow(step, points[cells].mean(axis=1))["p"]]}
    on_points = {"U": flow(step, points)["U"]}
    return meshio.Mesh(points, [("triangle", cells)], on_points, on_cells)


def listed(collection):
    entries = ElementTree.parse(collection).iter("DataSet")
    return {float(one.get("timestep")): meshio.read(one.get("file")) for one in entries}


def collect(name, entries):
    lines = [f'<DataSet timestep="{t}" file="{file}"/>' for t, file in entries]
    inner = f"<Collection>{''.join(lines)}</Collection>"
    Path(name).write_text(f'<VTKFile type="Collection">{inner}</VTKFile>')


@pytest.mark.parametrize(
    "form",
    [{}, {"binary": True}, {"compressed": True}, {"pieces": 3, "binary": True}],
    ids=str,
)
def test_a_case_goes_to_a_forecast_on_its_mesh(sh, form):
    write_case("case", **form)
    model = sh("fit auto m case --var U,p")
    assert (model["data"]["snapshots"], model["scale"]) == (STEPS, "standard,volume")
    sh("forecast m case --steps 3 -o next.pvd")
    steps = listed("next.pvd")
    assert_allclose(list(steps), [4.1, 4.2, 4.3], 1e-6)
    for step, mesh in enumerate(steps.values(), STEPS + 1):
        close(mesh.points[mesh.cells_dict["hexahedron"]].mean(axis=1), CENTERS)
        for name, values in flow(step).items():
            close(mesh.cell_data[name][0], values)
    sh("forecast m case --row 9 --steps 1 -o one.vtu")
    close(meshio.read("one.vtu").cell_data["U"][0], flow(11)["U"])
    # What was written reads again, and is on the model's mesh.
    close(sh.forecast("m next.pvd --steps 1")[0, 3], flow(STEPS + 4)["p"])


def test_modes_are_those_of_a_pod_weighted_by_volume(sh):
    case = write_case("case")
    random = np.random.default_rng(0)
    values = random.normal(size=(STEPS, 3)) * [9, 3, 1] @ random.normal(size=(3, 60))
    for step, row in enumerate(values, 1):
        case.write_fields(step / 10, {"p": row})
    sh("fit atlas m case --var p --clusters 1 --rank 2 --dynamics none")
    sh("export m -o modes.vtu")
    found = meshio.read("modes.vtu").cell_data
    close(found["p_chart0_mode0"][0], values.mean(axis=0))
    root = np.sqrt(VOLUMES / VOLUMES.mean())
    modes = np.linalg.svd((values - values.mean(axis=0)) * root)[2] / root
    for i in (0, 1):
        mode = found[f"p_chart0_mode{i + 1}"][0]
        close(mode * np.sign(mode @ modes[i]), modes[i])


def test_every_verb_writes_vtk(sh):
    write_case("case")
    sh(FIT.format("case --var U,p"))
    sh("export m -o modes.pvd")
    assert set(listed("modes.pvd")[1].cell_data) == {
        "U_real",
        "U_imag",
        "p_real",
        "p_imag",
    }
    sh("project m case --rows 5:7 --reconstruction back.vtu")
    close(meshio.read("back.vtu").cell_data["p_0001"][0], flow(7)["p"])
    sh("forecast m case --steps 1 -o one.vtu --interval bounds.vtu")
    assert meshio.read("bounds.vtu").cell_data["U_upper"][0].shape == (60, 3)
    sh("propagate m case --row -1 --members 2 --steps 2 -o members.pvd")
    assert len(list(Path("members_vtu").iterdir())) == 4
    sh.refuses("inspect members.pvd --var p", "it holds an ensemble")

    # The cell nearest to (1, 0.5) is the sixth along x and the third along y.
    found = sh.forecast("m case --steps 1 --points p@0.9:0.5,U@0.9:0.5")
    close(found[0, 0], flow(STEPS + 1)["p"][29])
    close(found[0, 1:], flow(STEPS + 1)["U"][29])
    sh.refuses("forecast m case --steps 1 -o o.npy --points p@9:0", "outside the mesh")
    sh.refuses("forecast m case --steps 1 -o o.npy --points T@1:0", "only U_x, U_y")
    sh.refuses("forecast m case --steps 1 -o o.vtu --points 3", "neither on a mesh")
    places = ",".join((placed := sh("sensors m --count 2"))["names"])
    truth = [np.vstack([flow(j)["U"].T, flow(j)["p"]]).ravel() for j in range(30)]
    np.save("read.npy", np.array(truth)[:, placed["points"]])
    sh(f"estimate m read.npy --points {places} -o found.pvd")
    last = list(listed("found.pvd").values())[-1].cell_data
    assert_allclose(last["U"][0], flow(29)["U"], atol=0.02)
    assert 0 < last["p_spread"][0].max() < 20


@pytest.mark.parametrize("kind", ["vtu", "vtk", "pvd", "series"])
def test_vtk_series_with_fields_on_points_and_cells(sh, kind):
    suffix = "vtk" if kind == "vtk" else "vtu"
    files = [f"s_{5 * step}.{suffix}" for step in range(20)]
    for step, file in enumerate(files):
        options = {"file_format": "vtk42"} if kind == "vtk" else {}
        triangles(step).write(file, binary=step % 2 == 0, **options)
    collect("all.pvd", [(5 * step, file) for step, file in enumerate(files)])
    entries = [{"name": file, "time": 5 * step} for step, file in enumerate(files)]
    Path("all.series").write_text(json.dumps({"files": entries}))
    data = " ".join(sorted(files)) if kind == suffix else f"all.{kind}"
    sh.refuses(FIT.format(data), "choose with --var among p, U")
    assert sh(FIT.format(f"{data} --var U,p"))["layout"]["dt"] == 5
    sh(f"forecast m {data} --steps 1 -o one.vtu")
    found, truth = meshio.read("one.vtu"), triangles(20)
    close(found.points, truth.points)
    assert_array_equal(found.cells[0].data, truth.cells[0].data)
    close(found.point_data["U"], truth.point_data["U"])
    close(found.cell_data["p"][0], truth.cell_data["p"][0])


def test_late_times_keep_their_step(sh):
    for step in range(10):
        triangles(step).write(f"s{step}.vtu")
    collect(
        "all.pvd", [(1_700_000_001 + 15 * step, f"s{step}.vtu") for step in range(10)]
    )
    assert sh("inspect all.pvd --var p")["dt"] == 15


def test_parallel_pieces_are_joined(sh):
    for step in range(10):
        whole = triangles(step)
        for half in (0, 1):
            cells = [("triangle", whole.cells[0].data[half::2])]
            piece = meshio.Mesh(whole.points, cells, whole.point_data)
            piece.write(f"piece{half}_{step}.vtu")
        array = '<PDataArray type="Float64" NumberOfComponents="3" Name="{}"/>'
        Path(f"s{step}.pvtu").write_text(
            f"""<VTKFile type="PUnstructuredGrid"><PUnstructuredGrid GhostLevel="0">
            <PPointData>{array.format("U")}</PPointData>
            <PPoints>{array.format("Points")}</PPoints>
            <Piece Source="piece0_{step}.vtu"/><Piece Source="piece1_{step}.vtu"/>
            </PUnstructuredGrid></VTKFile>"""
        )
    data = " ".join(f"s{step}.pvtu" for step in range(10))
    sh(FIT.format(data))
    sh(f"forecast m {data} --steps 1 -o one.vtu")
    found = meshio.read("one.vtu")
    assert (len(found.points), len(found.cells[0])) == (78, 120)
    close(found.point_data["U"], flow(10, found.points)["U"])


def test_ensight_and_exodus(sh):
    mesh = triangles(0)
    pressures = np.array([flow(step, mesh.points)["p"] for step in range(12)])

    def column(values):
        return "\n".join(f"{x:12.5e}" for x in np.ravel(values)) + "\n"

    corners = "\n".join(
        "{:10}{:10}{:10}".format(*one) for one in mesh.cells[0].data + 1
    )
    Path("e.geo").write_text(
        f"a\nb\nnode id off\nelement id off\npart\n{1:10}\nall\ncoordinates\n{78:10}\n"
        f"{column(mesh.points.T)}tria3\n{120:10}\n{corners}\n"
    )
    for step, row in enumerate(pressures):
        Path(f"e.p{step:02}").write_text(f"p\npart\n{1:10}\ncoordinates\n{column(row)}")
    Path("e.case").write_text(
        "FORMAT\ntype: ensight gold\nGEOMETRY\nmodel: e.geo\nVARIABLE\n"
        "scalar per node: 1 p e.p**\nTIME\ntime set: 1\nnumber of steps: 12\n"
        "filename start number: 0\nfilename increment: 1\ntime values:\n"
        + column(np.arange(12) / 10)
    )
    meshio.Mesh(mesh.points, mesh.cells, {"p": pressures[0]}).write("e.exo")
    with netCDF4.Dataset("e.exo", "a") as file:
        file["time_whole"][:] = np.arange(12) / 10
        file["vals_nod_var1"][:] = pressures
        file.createVariable("eb_status", "i4", "num_el_blk")[:] = 1
        file["eb_prop1"][:] = 1
        file.setncatts({"file_size": np.int32(1)})
        for axis, values in zip("xyz", mesh.points.T, strict=True):
            file.createVariable(f"coord{axis}", "f8", "num_nodes")[:] = values
    for data in ("e.case", "e.exo"):
        assert sh(FIT.format(data))["layout"]["dt"] == pytest.approx(0.1)
        close(sh.forecast(f"m {data} --steps 1")[0, 0], flow(12, mesh.points)["p"])


def test_what_is_wrong_with_a_case_is_named(sh):
    case = write_case("case", binary=True)
    sh(FIT.format("case --var U,p"))
    sh.refuses("inspect case --var T", "no field 'T', only U, p")
    whole = Path("case/2.5/U").read_bytes()
    for size in (0, 60, len(whole) // 2):
        Path("case/2.5/U").write_bytes(whole[:size])
        sh.refuses("inspect case --var U,p", r"case, at time 2\.5: .*cut short")
    Path("case/2.5/U").unlink()
    sh.refuses("inspect case --var U,p", r"at time 2\.5: its field 'U' is missing")
    Path("case/2.5/U").write_bytes(whole)
    Path("case/0/U").write_text('FoamFile {class volVectorField; object U;} #calc "1";')
    assert sh("inspect case --var U,p")["snapshots"] == STEPS
    stretched = [1.01 * EDGES[0], *EDGES[1:]]
    case.write_mesh(stretched, time="3")
    sh.refuses("inspect case --var U,p", "at time 3: .*the mesh moves")
    shutil.rmtree("case/3/polyMesh")
    case.write_mesh(stretched)
    sh.refuses("forecast m case --steps 1 -o o.npy", "another mesh than m@1: its cell")
    write_case("pieces", pieces=2)
    Path("pieces/processor1/1.5/p").write_text("FoamFile {")
    sh.refuses("inspect pieces --var p", r"at time 1\.5: .*cut short")


@pytest.mark.parametrize("suffix", ["vtu", "vtk"])
@pytest.mark.parametrize("binary", [False, True])
def test_a_truncated_file_is_named(sh, suffix, binary):
    for step in range(3):
        options = {"file_format": "vtk42"} if suffix == "vtk" else {}
        triangles(step).write(f"s{step}.{suffix}", binary=binary, **options)
    whole = (file := Path(f"s1.{suffix}")).read_bytes()
    for size in (0, 200, len(whole) // 2, len(whole) - 200):
        file.write_bytes(whole[:size])
        sh.refuses(
            f"inspect s0.{suffix} {file} s2.{suffix} --var U,p", rf"^orrery: {file}"
        )


def test_without_the_reader_the_message_says_how_to_build_it(sh):
    write_case("case")
    shutil.copy(PROGRAM, "orrery")
    done = subprocess.run(
        ["./orrery", "inspect", "case"], capture_output=True, check=False
    )
    assert done.returncode == 2
    assert b"./run build --mesh" in done.stderr


def test_a_server_keeps_the_mesh_with_data_and_models(sh):
    write_case("case")
    with serving(sh.folder / "served") as where:
        Path("token").write_text(TOKEN)
        remote = f"--server {where['grpc']} --token-file token"
        sh(f"{remote} data add flow case --var U,p")
        sh(f"{remote} {FIT.format('dataset:flow')}")
        sh(f"{remote} export m -o m.npz")
        with orrery.connect(where["grpc"], token=TOKEN) as client:
            model = client.model("m")
            close(model.mesh.mesh_volumes, VOLUMES)
            found = model.forecast("flow", 1, points=["p@0.9:0.5"])
            close(found.states[0], flow(STEPS + 1)["p"][[29]])
    sh("import again m.npz")
    sh("forecast again case --steps 1 -o one.vtu")
    close(meshio.read("one.vtu").cell_data["U"][0], flow(STEPS + 1)["U"])


def images(report, title):
    """The x, y and values of the first image in each view with that title."""
    text = re.search(r'type="application/json"[^>]*>(.*?)</script>', report, re.DOTALL)
    views = json.loads(text[1])["sections"][0]["views"]
    for view in (one for one in views if one["title"].startswith(title)):
        trace = view["panels"][0]["traces"][0]
        yield view, trace["x"], trace["y"], np.array(trace["values"], float)


def test_a_report_draws_each_pixel_from_the_cell_that_it_lies_in(sh):
    edges = [*EDGES[:2], np.linspace(0, 0.9, 4)]
    case = foam.Case(Path("case"))
    case.write_mesh(edges)
    for step in range(1, 21):
        case.write_fields(step, {"p": np.arange(180.0) + (-1) ** step})
    sh("fit atlas m case --var p --clusters 1 --rank 1 --dynamics none")
    sh("report m -o r.html")
    view, x, y, values = next(images(Path("r.html").read_text(), "Centroids"))
    assert "cut is at z = 0.45" in view["caption"]
    i, j = np.searchsorted(edges[0], x) - 1, np.searchsorted(edges[1], y) - 1
    assert np.mean(np.abs(values - (60 + 12 * j[:, None] + i).ravel()) < 0.01) > 0.98


def test_tables_of_points_keep_their_coordinates(sh):
    places = np.random.default_rng(0).uniform(0, 1, (50, 3)) * [2, 1, 0]
    grid = foam.centers(EDGES) * [1, 1, 0]
    for name, points in (("cloud", places), ("grid", grid)):
        for step in range(12):
            table = np.column_stack([points[:, :2], flow(step, points)["U"][:, :2]])
            np.savetxt(f"{name}{step}.csv", table, delimiter=",", header="x,y,u,v")
        files = " ".join(f"{name}{step}.csv" for step in range(12))
        sh(FIT.format(files))
        sh(f"forecast m {files} --steps 1 -o one.vtu")
        found = meshio.read("one.vtu")
        close(found.points, points)
        close(found.point_data["v"], flow(12, points)["U"][:, 1])
        x, y, _ = points[7]
        close(
            sh.forecast(f"m {files} --steps 1 --points u@{x}:{y}")[0],
            found.point_data["u"][[7]],
        )
        sh("report m -o r.html")


def test_the_manual_s_example_runs(sh):
    write_case("cylinder")
    script = f'orrery() {{ "{PROGRAM}" --store store "$@"; }}\n'
    for text in examples("meshes.md", "sh"):
        subprocess.run(["bash", "-ec", script + text.replace("./run", ":")], check=True)
    assert len(listed("future.pvd")) == 50
