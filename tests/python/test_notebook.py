"""The habits of a notebook: displays, help and pickles."""

import copy
import html
import inspect
import pickle
import re
import subprocess
import sys

import nbclient
import nbformat
import orrery
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from orrery import _wire
from orrery._fitting import FitOptions
from support import FAMILIES, ROOT, wave

POOL = """
import multiprocessing, operator, pickle, sys
if __name__ == "__main__":
    model = pickle.load(sys.stdin.buffer)
    run = operator.methodcaller("forecast", pickle.load(sys.stdin.buffer), 3)
    with multiprocessing.get_context(sys.argv[1]).Pool(2) as pool:
        pickle.dump(pool.map(run, [model] * 4), sys.stdout.buffer)
"""


def test_the_example_notebook_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    notebook = nbformat.read(ROOT / "docs/forecast.ipynb", 4)
    nbclient.NotebookClient(notebook).execute()
    outputs = [one for cell in notebook.cells for one in cell.get("outputs", [])]
    model, future, scores, report, spectrum = (
        one.data["text/html"] for one in outputs if one.output_type == "execute_result"
    )
    assert "temperature, load" in model
    assert "1 hour<" in model
    assert "2026-04-20 00:00:00" in future
    assert "nothing changes" in scores
    assert "Forecast error" in report
    periods = re.findall(r">([\d.]+)</td><td[^>]*>[^<]*</td><td[^>]*>days<", spectrum)
    assert sorted(map(float, periods[:2])) == pytest.approx([1, 7], rel=0.01)


def test_names_stay_text(client):
    markup = '"><script>alert(1)</script>'
    model = client.fit_koopman(pd.DataFrame(wave(90, (2,)), columns=[markup, "b"]))
    assert html.escape(markup) in model._repr_html_()
    assert "<script" not in model._repr_html_() + model.plot()._repr_html_()


@pytest.mark.parametrize("method", ["spawn", "fork"])
def test_a_pickled_model_runs_in_other_processes(model, method):
    done = subprocess.run(
        [sys.executable, "-c", POOL, method],
        input=pickle.dumps(model) + pickle.dumps(wave(5)),
        stdout=subprocess.PIPE,
        check=True,
        timeout=120,
    )
    for forecast in pickle.loads(done.stdout):
        assert_array_equal(forecast.states, model.forecast(wave(5), 3).states)
    assert copy.deepcopy(model) is model


def fields_of(message):
    return set(_wire.new(message).DESCRIPTOR.fields_by_name)


@pytest.mark.parametrize("family", ["auto", *FAMILIES])
def test_every_option_of_a_fit_is_typed_and_explained(family):
    method = getattr(orrery.Client, f"fit_{family}")
    typed = {*inspect.signature(method).parameters, *FitOptions.__annotations__}
    offered = fields_of(f"{family.title()}Options") | fields_of("FitRequest")
    offered -= {"datasets", "input_datasets", "selection", "auto", *FAMILIES}
    assert offered <= typed
    assert offered <= set(
        re.findall(r"\w+", method.__doc__ + orrery.Client.fit.__doc__)
    )


def test_every_call_has_a_docstring():
    for kind in (
        orrery,
        orrery.Client,
        orrery.Model,
        orrery.Stepper,
        orrery.Evaluation,
    ):
        for name, member in inspect.getmembers(kind, inspect.isfunction):
            assert name.startswith("_") or member.__doc__, name
