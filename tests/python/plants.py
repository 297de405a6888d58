"""A linear plant and a parametric spiral, whose answers are known exactly."""

import numpy as np
import pandas as pd

A = np.array([[0.9, 0.2], [-0.2, 0.8]])
B = np.array([[1.0, 0.0], [0.5, -2.0]])


def respond(inputs):
    """Two states in different units, which each row's inputs have already moved."""
    states = np.zeros((len(inputs), 2))
    for j in range(1, len(inputs)):
        states[j] = A @ states[j - 1] + B @ inputs[j]
    return states * [1, 1000] + [20, 0]


def table(seed, rows=300):
    inputs = np.random.default_rng(seed).uniform(-1, 1, (rows, 2))
    x = respond(inputs)
    columns = {"valve": inputs[:, 0], "x": x[:, 0], "fan": inputs[:, 1], "y": x[:, 1]}
    return pd.DataFrame(columns)


NEW = table(1, 60)
TRUTH = NEW[["x", "y"]].to_numpy()
INPUTS = NEW[["valve", "fan"]].to_numpy()


def spiral(decay, angle, rows=80):
    """Its step is linear in both parameters."""
    states = [np.array([1.0, 0.0])]
    for _ in range(rows - 1):
        states.append(states[-1] @ [[decay, angle], [-angle, decay]])
    return np.array(states)


SETTINGS = [(0.9, 0.1), (0.95, 0.1), (0.9, 0.3), (0.95, 0.3), (0.92, 0.2)]
