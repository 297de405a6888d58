"""Small, fast models of dynamical systems, fitted and run by an Orrery server.

>>> client = orrery.local()
>>> model = client.fit_koopman(snapshots, dt=0.1)
>>> model.forecast(snapshots, steps=100).states
"""

from orrery._client import Client, connect, local
from orrery._model import Model
from orrery._offline import inspect, restore, simulate
from orrery._record import OrreryWarning, Record
from orrery._results import (
    Ensemble,
    Estimate,
    Evaluation,
    Forecast,
    Gradient,
    Linearization,
    Projection,
    Result,
    Run,
    Sensors,
    Spectrum,
    Table,
)
from orrery._stepper import Stepper

__all__ = [
    "Client",
    "Ensemble",
    "Estimate",
    "Evaluation",
    "Forecast",
    "Gradient",
    "Linearization",
    "Model",
    "OrreryWarning",
    "Projection",
    "Record",
    "Result",
    "Run",
    "Sensors",
    "Spectrum",
    "Stepper",
    "Table",
    "connect",
    "inspect",
    "local",
    "restore",
    "simulate",
]
