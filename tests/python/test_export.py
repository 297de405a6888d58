"""What every kind of model promises outside the service, and of its derivatives."""

import subprocess
from types import SimpleNamespace

import fmpy
import fmpy.validation
import numpy as np
import pandas as pd
import pytest
from kinds import KINDS
from numpy.testing import assert_allclose, assert_array_equal
from support import SANITIZED, STRICT

pytestmark = pytest.mark.filterwarnings("ignore::orrery.OrreryWarning")

STEPS = 12
# Reads a start and the future inputs, and writes the forecast, A, B and C.
DRIVER = r"""
#include <stdio.h>
#include <stdlib.h>
#include "m.h"
static double* room(size_t count) { return malloc(count ? 8 * count : 1); }
static double* take(size_t count) {
  double* values = room(count);
  if (fread(values, 8, count, stdin) != count) exit(2);
  return values;
}
int main(void) {
  double* head = take(3);
  const int rows = (int)head[0], steps = (int)head[1];
  double *states = take(rows * M_STATE_SIZE), *inputs = take(rows * M_INPUTS);
  double *future = take(steps * M_INPUTS), *parameters = take(M_PARAMETERS);
  double *run = room(M_MEMORY), *other = room(M_MEMORY), *both = room(2 * M_MEMORY);
  double *y = room(M_OUTPUTS), *a = room(M_ORDER * M_ORDER);
  double *b = room(M_ORDER * M_INPUTS), *c = room(M_OUTPUTS * M_ORDER);
  if (m_start(run, states, inputs, rows, parameters, head[2])) return 3;
  m_jacobian(run, future, both, a, b, c);
  m_copy(other, run);
  for (int j = 0; j < steps; ++j) {
    if (m_step(other, future + j * M_INPUTS)) return 4;
    m_read(other, y);
    fwrite(y, 8, M_OUTPUTS, stdout);
  }
  fwrite(a, 8, M_ORDER * M_ORDER, stdout);
  fwrite(b, 8, M_ORDER * M_INPUTS, stdout);
  fwrite(c, 8, M_OUTPUTS * M_ORDER, stdout);
  double* all[] = {head, states, inputs, future, parameters,
                   run,  other,  both,   y,      a, b, c};
  for (size_t i = 0; i < sizeof all / sizeof *all; ++i) free(all[i]);
  return 0;
}
"""


@pytest.fixture(scope="module", params=KINDS)
def case(request, client):
    """A model, its history up to some row, and the options of a forecast from that."""
    kind = KINDS[request.param]
    data, inputs = kind.record(), None
    if isinstance(data, tuple):
        data, inputs = data
    model = getattr(client, f"fit_{kind.family}")(
        data, name="exported", inputs=inputs, **kind.options
    )
    if kind.alter:
        model = kind.alter(client, model)
    assert set(kind.sign) <= set(model.arrays), list(model.arrays)
    whole = data[-1] if isinstance(data, list) else data
    end = len(whole) - 40
    rows = slice(max(0, end - model.summary.history), end)
    start = {"parameter": 29.0} if model.parameters else {}
    future = {}
    if inputs is not None:
        start["inputs"], future["future_inputs"] = inputs[rows], inputs[end:][:STEPS]
    history = whole[rows]
    years = np.nan
    if model.summary.seasons:
        date = history.index[-1]
        years = (date - pd.Timestamp(0)) / pd.Timedelta(days=365.2425)
        if request.param == "monthly":
            years = date.year - 1970 + (date.month - 1) / 12
    return SimpleNamespace(
        model=model,
        whole=whole,
        inputs=inputs,
        history=history,
        start=start,
        run=start | future,
        feed=future.get("future_inputs", [None] * STEPS),
        years=years,
        expected=model.forecast(history, STEPS, **start, **future).states,
        # A filter takes its Jacobians by differences, which magnify rounding.
        rounding=1e-8 if "filter_noise" in model.arrays else 1e-10,
    )


def same(found, expected, share):
    assert np.shape(found) == np.shape(expected)
    assert_allclose(found, expected, 0, share * np.nanmax(np.abs(expected), initial=0))


def flat(states):
    """As C has them: without masked points, and with two values for a complex one."""
    rows = np.array(states, order="C").reshape(len(states), -1)
    return np.ascontiguousarray(rows[:, ~np.isnan(rows[0])]).view(float)


def test_the_stepper_is_the_service(case):
    stepper = case.model.stepper(case.history, **case.start)
    same([stepper.step(u) for u in case.feed], case.expected, 1e-10)
    stepper.start(case.history, case.start.get("inputs"), years=case.years)
    same([stepper.step(u) for u in case.feed], case.expected, case.rounding)


def test_so_it_is_from_a_short_history_and_at_chosen_points(case):
    stepper = case.model.stepper(case.history, points=[0], **case.start)
    for rows in (1, 2, 5, len(case.history) // 2 + 1):
        history, run = case.history[-rows:], dict(case.run)
        if "inputs" in run:
            run["inputs"] = run["inputs"][-rows:]
        try:
            expected = case.model.forecast(history, STEPS, points=[0], **run).states
        except ValueError:
            with pytest.raises(ValueError, match="consecutive states"):
                stepper.start(history, run.get("inputs"), years=case.years)
            continue
        stepper.start(history, run.get("inputs"), years=case.years)
        same([stepper.step(u) for u in case.feed], expected, case.rounding)


def test_the_c_builds_cleanly_and_is_the_service(case, tmp_path):
    case.model.export(tmp_path / "m.c")
    (tmp_path / "main.c").write_text(DRIVER)
    for line in (
        ["clang-16", *STRICT, "-c", "m.c"],
        ["gcc", *STRICT, *SANITIZED, "m.c", "main.c", "-lm"],
    ):
        subprocess.run(line, cwd=tmp_path, check=True)
    given = [[len(case.history), STEPS, case.years], flat(case.history)]
    given += [
        case.run.get(name, []) for name in ("inputs", "future_inputs", "parameter")
    ]
    done = subprocess.run(
        [tmp_path / "a.out"],
        input=np.concatenate([np.ravel(part) for part in given]).tobytes(),
        stdout=subprocess.PIPE,
        check=True,
    )
    linear = case.model.linearize(case.history, **case.run)
    expected = [flat(case.expected), linear.A, linear.B, linear.C]
    ends = np.cumsum([part.size for part in expected])[:-1]
    for found, part in zip(
        np.split(np.frombuffer(done.stdout), ends), expected, strict=True
    ):
        same(found, part.ravel(), case.rounding)


def test_the_fmu_goes_on_from_the_end_of_the_training_data(case, tmp_path):
    model, path = case.model, tmp_path / "unit.fmu"
    run = {"parameter": 33.0} if model.parameters else {}
    # The parametric kind got its filter after its end was stored.
    model.export(path, case.whole if run else None, **run)
    assert fmpy.validation.validate_fmu(str(path)) == []
    step = float(fmpy.read_model_description(path).defaultExperiment.stepSize)
    if model.inputs:
        run = {"inputs": case.inputs, "future_inputs": case.inputs[[-1] * STEPS]}
    result = fmpy.simulate_fmu(path, stop_time=STEPS * step, output_interval=step)
    found = np.column_stack([result[name] for name in result.dtype.names[1:]])
    same(found[1:], flat(model.forecast(case.whole, STEPS, **run).states), 1e-9)


def test_derivatives_match_finite_differences(case):
    random = np.random.default_rng(0)

    def like(values):
        values = np.asarray(values)
        turn = np.exp(1j) if values.dtype == complex else 1
        return 0 * values + turn * random.normal(size=values.shape)

    causes = {"initial": case.history} | case.run
    change = {name: like(values) for name, values in causes.items()}

    def forecast(size):
        moved = {name: causes[name] + size * change[name] for name in causes}
        return case.model.forecast(moved.pop("initial"), STEPS, every=3, **moved).states

    size = 2e-3 if case.rounding > 1e-9 else 1e-6
    differences = (forecast(size) - forecast(-size)) / (2 * size)
    named = {name.replace("parameter", "parameters"): x for name, x in change.items()}
    pushed = case.model.apply_jacobian(case.history, STEPS, named, every=3, **case.run)
    same(pushed, differences, 1e-4)

    weights = like(pushed)
    slopes = case.model.gradient(case.history, weights, every=3, **case.run)
    total = sum(np.nansum(slopes[name].conj() * x) for name, x in named.items())
    scale = np.nansum(np.abs(weights * pushed))
    assert abs(total.real - np.nansum(weights.conj() * pushed).real) < 1e-7 * scale


def test_the_matrices_predict_a_step(case):
    """Two nearby starts differ by some dx, so a step later they differ by A dx."""
    stepper = case.model.stepper(case.history, **case.start)
    random = np.random.default_rng(0)
    nudge = 1e-6 * random.normal(size=np.shape(case.history))
    nearby = stepper.copy()
    nearby.start(case.history + nudge, case.start.get("inputs"), years=case.years)
    stepper.start(case.history, case.start.get("inputs"), years=case.years)
    u = case.feed[0]
    du = 1e-6 * random.normal(size=len(case.model.inputs))
    here, there = stepper.linearize(u), nearby.linearize(u)
    dx = there.state - here.state
    same(there.outputs - here.outputs, here.C @ dx, 1e-4)
    stepper.step(u)
    nearby.step(u if u is None else u + du)
    moved = nearby.linearize().state - stepper.linearize().state
    same(moved, here.A @ dx + here.B @ du, 1e-4)
    assert_array_equal(stepper.copy().step(u), stepper.step(u))
