"""Small, fast models of dynamical systems, fitted and run by an Orrery server.

>>> client = orrery.local()
>>> model = client.fit_koopman(snapshots, dt=0.1)
>>> model.forecast(snapshots, steps=100).states
"""

from orrery._client import Client, connect, local
from orrery._model import Model
from orrery._results import (
    Ensemble,
    Estimate,
    Forecast,
    Gradient,
    Linearization,
    OrreryWarning,
    Projection,
    Record,
    Sensors,
)
from orrery._stepper import Stepper

__all__ = [
    "Client",
    "Ensemble",
    "Estimate",
    "Forecast",
    "Gradient",
    "Linearization",
    "Model",
    "OrreryWarning",
    "Projection",
    "Record",
    "Sensors",
    "Stepper",
    "connect",
    "local",
]
