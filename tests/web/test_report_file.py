"""Reports as files, in the browser."""

import numpy as np
from support import command, wave

MARKUP = '</script><b>x</b><a href="//a.example">%{y}</a><!--&amp;'


def test_every_view_is_drawn_with_no_network(browser, store, tmp_path):
    path = tmp_path / "report.html"
    models = ["atlas", "cnm", "koopman"]
    command(store, "report", *models, "--on", "dataset:wave", "-o", path)
    browser.open_report(path)
    assert set(browser.texts("h3")) >= {
        *("Partition", "Partition in 3-D", "POD spectrum", "Centroids", "Modes"),
        *("Active chart", "Transition matrix", "Reconstruction", "Forecast error"),
        *("Network", "Transition probabilities Q", "Transition times T"),
        *("A path beside the truth", "Cluster shares", "Autocorrelation"),
        *("Relaxation to the stationary state", "Eigenvalues", "Eigenfunctions"),
        *("Frequencies and growth rates", "Forecast", "The models"),
    }
    marks = ".point, .js-line, .hm image, .gl-container canvas"
    blank = f".plot:not(:has({marks}))"
    assert browser.texts(".plot")
    assert browser.texts(blank) == []
    assert browser.texts(".no-webgl") == []
    assert browser.requests() == []


def test_a_large_field_on_an_uneven_grid_is_painted(browser, tmp_path):
    x, y = np.meshgrid(np.linspace(0, 1, 60) ** 2, np.linspace(0, 1, 60))
    files = [tmp_path / f"frame{step}.csv" for step in range(12)]
    for step, file in enumerate(files):
        table = np.stack([x, y, np.sin(x + y - step)], axis=-1).reshape(-1, 3)
        np.savetxt(file, table, delimiter=",", header="x,y,u", comments="")
    command(tmp_path, "fit", "atlas", "m", *files, "--clusters", 1, "--rank", 2)
    command(tmp_path, "report", "m", "-o", tmp_path / "report.html")
    browser.open_report(tmp_path / "report.html")
    opacity = """
      const pen = document.createElement('canvas').getContext('2d');
      pen.drawImage(document.querySelector('.hm image'), 0, 0, 9, 9);
      return pen.getImageData(4, 4, 1, 1).data[3];"""
    browser.wait(lambda: browser.run(opacity) == 255)


def test_sweeps_and_a_training_loss_are_drawn(browser, store, tmp_path):
    path = tmp_path / "report.html"
    tried = ["dataset:wave", "--clusters", "2,3,4,6", "-o", path]
    command(store, "sweep", "atlas", *tried, "--rank", 2)
    browser.open_report(path)
    assert "elbow: K =" in browser.plot("BIC against K").text

    command(store, "sweep", "cnm", *tried, "--order", "1,2")
    browser.open_report(path)
    cells = browser.run("return arguments[0].data[0].z", browser.plot("Replay"))
    assert np.shape(cells) == (2, 4)

    np.save(tmp_path / "data.npy", wave(400, (2,)))
    options = ["--features", "neural:3", "--epochs", 3]
    command(tmp_path, "fit", "koopman", "net", tmp_path / "data.npy", *options)
    command(tmp_path, "report", "net", "-o", path)
    browser.open_report(path)
    assert "held out" in browser.plot("Training loss").text


def test_names_from_a_file_stay_text(browser, tmp_path):
    table = tmp_path / "<img src=x>.csv"
    header = '"{}",drag'.format(MARKUP.replace('"', '""'))
    np.savetxt(table, wave(200, (2,)), delimiter=",", header=header, comments="")
    command(tmp_path, "fit", "atlas", "named", table, "--clusters", 2, "--rank", 2)
    command(tmp_path, "report", "named", "-o", tmp_path / "report.html")
    browser.open_report(tmp_path / "report.html")
    assert MARKUP in browser.texts(".ytitle")
    assert browser.texts("h2 small") == ["atlas of <img src=x>.csv"]
    assert browser.texts("main img, main b, main a[*|href]") == []
    assert browser.requests() == []


def test_a_report_runs_no_script_but_its_own(browser, store, tmp_path):
    path = tmp_path / "report.html"
    command(store, "report", "koopman", "-o", path)
    page = path.read_text().replace("<main", "<script>window.ran = 1</script><main", 1)
    path.write_text(page)
    browser.open_report(path)
    assert browser.run("return window.ran") is None
    [error] = browser.errors()
    assert "Content Security Policy" in error
