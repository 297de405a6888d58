"""The fits of every family."""

import os
from collections.abc import Sequence
from typing import Any, Unpack

from numpy.typing import ArrayLike

from orrery import _forcing, _program, _wire
from orrery._connection import Connection
from orrery._forcing import Parameters
from orrery._model import Model
from orrery._record import warn
from orrery._requests import request_fields
from orrery._results import Table
from orrery._upload import Data, Uploads
from orrery._wire import Message

# The options that name a data set with a row for each snapshot.
_COMPANIONS = ("cluster_features", "labels", "observable")


class FitOptions(_program.Reading, total=False):
    """The keywords that all families share. `Client.fit` explains them."""

    scale: str
    angles: Sequence[str | int]
    seasons: str
    inputs: Sequence[str | int] | Data | None
    inputs_from: Data | None
    parameters: Parameters | None
    input_delays: int
    latent: int
    request_id: str


class Fitting:
    """The part of `Client` that fits."""

    _connection: Connection

    def fit_auto(
        self,
        data: Data,
        *,
        name: str = "model",
        dt: float | None = None,
        effort: float | None = None,
        seed: int = 0,
        **options: Unpack[FitOptions],
    ) -> Model:
        """Tries the families on held-out rows, and keeps the one that forecasts best.

        The model's `family` says which, and `summary.choices` why.

        effort: scales the work of the atlas's search. The default is 1.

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
        system_settings: Sequence[str] | None = None,
        kmeans: str | None = None,
        cluster_space: str | None = None,
        overlap: float | None = None,
        band: float | None = None,
        transition_snapshots: bool | None = None,
        linear_penalty: float | None = None,
        quadratic_penalty: float | None = None,
        effort: float | None = None,
        seed: int = 0,
        **options: Unpack[FitOptions],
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
        system_settings: changes to the `system`, each as "KEY=VALUE".
        kmeans: "full", "minibatch" or "warmstart".
        cluster_space: "physical", "pod-lossless", "pod-r", or "probes:N" for every
            N-th value.
        overlap, band: a snapshot also trains the basis, or the dynamics, of each chart
            whose centroid is within this factor of its nearest.
        transition_snapshots: the first snapshot after an exit trains that chart too.
        linear_penalty, quadratic_penalty: ridge penalties, relative to the coordinates.
        effort: scales the work of the search for what is left out. The default is 1.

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
        lag: int | None = None,
        seed: int = 0,
        **options: Unpack[FitOptions],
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
        delay_spacing: int | None = None,
        center: bool | None = None,
        pod_rank: int | None = None,
        periodic: bool | None = None,
        loss: str | None = None,
        layers: Sequence[int] | None = None,
        learning_rate: float | None = None,
        batch: int | None = None,
        epochs: int | None = None,
        seed: int = 0,
        **options: Unpack[FitOptions],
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
        delay_spacing: the rows from each of the delays to the next.
        center: whether to fit about the mean.
        pod_rank: the number of POD coordinates that stand for a wide state.
        periodic: for neural features, the two ends of the domain are one point.
        loss: of their training: "vamp", "vamp-centered" or "contrastive".
        layers, learning_rate, batch, epochs: the hidden widths, and how to train.

        `fit` explains the other arguments.
        """
        return self.fit("koopman", data, dt=dt, **request_fields(locals()))

    def fit(
        self, family: str, data: Data, *, dt: float | None = None, **options: Any
    ) -> Model:
        """Fits a model of any family, and waits for it. Ctrl-C cancels the job.

        data: an array whose first axis is time, a pandas frame, an xarray array or
            Dataset, a file's path or a stored data set's name; or a list of those for
            several trajectories. `orrery.inspect` lists the keywords for files.
        dt: the time between rows. The default is the data's own, or else 1.
        options: those of the family, and the following. What is left out is chosen
            from the data.

        name: one that is taken gets a new version.
        seed: of every random choice.
        scale: "standard" or "none". By default, named columns are scaled unless they
            are of one kind.
        angles: the columns that are periodic, in radians or degrees.
        seasons: "none", "cycle" or "cycle+trend", for data with dates.
        inputs: the columns that are inputs, by name or index, or else their values.
        inputs_from: their values, or the names of data sets that hold those.
        parameters: a value for each trajectory, or a dict or a frame of such.
        input_delays: the rows of each input that a step reads.
        latent: the number of hidden coordinates of a driven model, or 0 for none.
        request_id: a second call with the same one returns the first call's model.
        """
        with Uploads(self._connection, _program.take_reading(options, dt)) as uploads:
            request = _fit_request(uploads, family, data, options)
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
    ) -> Table:
        """Scores an "atlas" or a "cnm" at each setting, in `rows`, and stores none.

        Without `test` data, part of `data` is held out. `report` names an HTML file
        to draw the result in. The rest is as in `fit`.
        """
        request = _wire.new("SweepRequest", clusters=clusters, orders=orders)
        reading = _program.take_reading(options, dt)
        all_rows = {name: value for name, value in reading.items() if name != "rows"}
        with (
            Uploads(self._connection, reading) as uploads,
            Uploads(self._connection, all_rows) as others,
        ):
            request.fit.CopyFrom(_fit_request(uploads, family, data, options))
            if test is not None:
                fields = others.training(test)
                _wire.fill(request, {f"test_{key}": x for key, x in fields.items()})
            job = self._connection.run_job("Sweep", request)
        warn(*job.sweep.warnings)
        if report is not None:
            request = _wire.new("ReportRequest", sweep=job.sweep)
            self._connection.write_report(request, report)
        return Table(_wire.to_flat_record(job.sweep, "family"))


def _fit_request(
    uploads: Uploads, family: str, data: Data, options: dict[str, Any]
) -> Message:
    request = _wire.new("FitRequest", name=family)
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
    fields = uploads.training(data, inputs=list(request.inputs) or None)
    if "inputs" in fields or "input_datasets" in fields:  # As the files have them.
        del request.inputs[:]
    _wire.fill(request, fields)
    return request
