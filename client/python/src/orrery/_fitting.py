"""The fits of every family."""

import os
from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike

from orrery import _forcing, _wire
from orrery._connection import Connection
from orrery._forcing import Parameters
from orrery._model import Model, request_fields
from orrery._results import Record, warn
from orrery._upload import Data, Uploads
from orrery._wire import Message

# The options that name a data set with a row for each snapshot.
_COMPANIONS = ("cluster_features", "labels", "observable")


class Fitting:
    """The part of `Client` that fits."""

    _connection: Connection

    def fit_auto(
        self,
        data: Data,
        *,
        name: str = "model",
        dt: float | None = None,
        inputs: Sequence[str | int] | Data | None = None,
        parameters: Parameters | None = None,
        scale: str | None = None,
        angles: Sequence[str] | None = None,
        seasons: str | None = None,
        seed: int = 0,
        **options: Any,
    ) -> Model:
        """Tries the families on held-out rows, and keeps the one that forecasts best.

        The model's `family` says which, and `summary.choices` why.

        scale: "standard" or "none". By default, named columns are scaled unless they
            are of one kind.
        angles: the columns that are periodic, in radians or degrees.
        seasons: "none", "cycle" or "cycle+trend", for data with dates.

        `fit` explains the other arguments.
        """
        return self.fit("auto", data, dt=dt, **request_fields(locals()))

    def fit_atlas(
        self,
        data: Data,
        *,
        name: str = "atlas",
        dt: float | None = None,
        clusters: int | None = None,
        rank: int | None = None,
        dynamics: str | None = None,
        form: str | None = None,
        degree: int | None = None,
        units: int | None = None,
        delays: int | None = None,
        denoise: bool | None = None,
        periodic_axes: Sequence[int] | None = None,
        curved: bool | None = None,
        weights: ArrayLike | None = None,
        cluster_features: Data | None = None,
        system: str | None = None,
        seed: int = 0,
        **options: Any,
    ) -> Model:
        """Fits charts, each a centroid, a POD basis and its own dynamics.

        clusters, rank: the number of charts, and the most modes in each.
        dynamics: "learned", "galerkin" (of the built-in `system`), or "none" for a
            model that only compresses.
        form: of learned dynamics: "polynomial", "tanh", "continuous", "triads" or
            "smooth".
        degree, units: of the monomials, or of the tanh layer.
        delays: how many consecutive snapshots a step reads.
        denoise: whether a filter takes the noise out of the data and of a start.
        periodic_axes: the axes of the state, from 0, along which the chart is a
            Fourier one.
        curved: adds a quadratic term to each chart.
        weights: a quadrature weight for each point of the state.
        cluster_features: what to cluster by, a row for each snapshot.

        `fit` explains the other arguments.
        """
        return self.fit("atlas", data, dt=dt, **request_fields(locals()))

    def fit_cnm(
        self,
        data: Data,
        *,
        name: str = "cnm",
        dt: float | None = None,
        clusters: int | None = None,
        order: int | None = None,
        labels: Data | None = None,
        parameters: Parameters | None = None,
        lag: int | None = None,
        seed: int = 0,
        **options: Any,
    ) -> Model:
        """Fits a network of clusters, with transition probabilities and times.

        clusters, order: the number of clusters, and of visits that decide the next.
        labels: in place of k-means, a whole number for each snapshot.
        lag: the rows in one step of the Markov model.

        `fit` explains the other arguments.
        """
        return self.fit("cnm", data, dt=dt, **request_fields(locals()))

    def fit_koopman(
        self,
        data: Data,
        *,
        name: str = "koopman",
        dt: float | None = None,
        features: str | None = None,
        rank: int | None = None,
        estimator: str | None = None,
        alpha: float | None = None,
        lag: int | None = None,
        delays: int | None = None,
        domain: tuple[float, float] | None = None,
        gamma: float | None = None,
        observable: Data | None = None,
        seed: int = 0,
        **options: Any,
    ) -> Model:
        """Fits a linear operator on features of the state.

        features: "identity", "chebyshev:N", "polynomial:D", "fourier:H", "rbf:N",
            "kernel", "nystroem:N" or "neural".
        estimator, alpha: "principal-component", "reduced-rank", "tls" or
            "optimized", and its ridge penalty.
        lag, delays: the rows in one step, and the snapshots that make up a state.
        domain: the lowest and the highest value that features are scaled to.
        gamma: Gaussian features are exp(-gamma |a - b|^2).
        observable: a further quantity to forecast, a row for each snapshot.

        `fit` explains the other arguments.
        """
        return self.fit("koopman", data, dt=dt, **request_fields(locals()))

    def fit(
        self, family: str, data: Data, *, dt: float | None = None, **options: Any
    ) -> Model:
        """Fits a model of any family, and waits for it. Ctrl-C cancels the job.

        data: an array whose first axis is time, a pandas frame or an xarray array; a
            list of them for several trajectories; or the names of stored data sets.
        dt: the time between rows. The default is the data's own, or else 1.
        options: `name` (one that is taken gets a new version), `seed`, and any field
            of the family's options. What is left out is chosen from the data.

        Among those are what drives the system:
        inputs: the columns that are inputs, by name or index, or else their values.
        inputs_from: their values, or the names of data sets that hold those.
        parameters: a value for each trajectory, or a dict or a frame of such.
        """
        with Uploads(self._connection) as uploads:
            request = _fit_request(uploads, family, data, dt, options)
            job = self._connection.run_job("Fit", request)
        metadata = self._connection.call("GetModel", model=job.model)
        warn(*metadata.warnings)
        return Model(self._connection, metadata)

    def sweep(
        self,
        family: str,
        data: Data,
        *,
        clusters: Sequence[int],
        orders: Sequence[int] | None = None,
        test: Data | None = None,
        report: str | os.PathLike[str] | None = None,
        dt: float | None = None,
        **options: Any,
    ) -> Record:
        """Scores an "atlas" or a "cnm" at each setting, in `rows`, and stores none.

        Without `test` data, part of `data` is held out. `report` names an HTML file
        to draw the result in. The rest is as in `fit`.
        """
        request = _wire.new("SweepRequest", clusters=clusters, orders=orders)
        with Uploads(self._connection) as uploads:
            request.fit.CopyFrom(_fit_request(uploads, family, data, dt, options))
            if test is not None:
                request.test_datasets.extend(uploads.training(test, dt))
                _wire.fill(request.test_selection, {"dt": dt})
            job = self._connection.run_job("Sweep", request)
        warn(*job.sweep.warnings)
        if report is not None:
            request = _wire.new("ReportRequest", sweep=job.sweep)
            self._connection.write_report(request, report)
        return _wire.to_flat_record(job.sweep, "family")


def _fit_request(
    uploads: Uploads, family: str, data: Data, dt: float | None, options: dict[str, Any]
) -> Message:
    request = _wire.new("FitRequest", name=family, selection={"dt": dt})
    families = [f.name for f in request.DESCRIPTOR.oneofs_by_name["family"].fields]
    if family not in families:
        raise ValueError(f"there is no family '{family}', only {', '.join(families)}")
    own = getattr(request, family)
    own.SetInParent()
    options = dict(options)
    forcing = [options.pop(x, None) for x in ("inputs", "inputs_from", "parameters")]
    # The uploads come last, so that a misspelt option fails before them.
    for name, value in sorted(options.items(), key=lambda x: x[0] in _COMPANIONS):
        if name in _COMPANIONS and value is not None:
            value = uploads.companion(value)
        shared = name in request.DESCRIPTOR.fields_by_name
        _wire.fill(request if shared else own, {name: value})
    _forcing.add_to_fit(request, uploads, *forcing)
    request.datasets.extend(uploads.training(data, dt))
    return request
