"""Imports scikit-learn, and nothing else."""

import sklearn  # noqa: F401

print("{}")
