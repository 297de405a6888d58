"""A server's models, data sets and jobs."""

import hashlib
import io
import os
import threading
from contextlib import AbstractContextManager, closing
from pathlib import Path
from typing import IO, Unpack

import numpy as np
from google.protobuf import json_format

from orrery import _program, _wire
from orrery._connection import Connection
from orrery._fitting import Fitting
from orrery._local import LocalServer
from orrery._model import Model
from orrery._record import Record, replacing, warn
from orrery._upload import Data, Uploads, read_training_data


class Client(Fitting, AbstractContextManager["Client"]):
    """What `connect` and `local` return. Threads may share one."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def __repr__(self) -> str:
        return f"<orrery.Client of {self._connection.address}>"

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        """Ends the connection, and the server if `local` started it."""
        self._connection.close()

    def model(self, name: str) -> Model:
        """NAME (its newest version now), NAME@3 or NAME@alias."""
        return Model(self._connection, self._connection.call("GetModel", model=name))

    def import_model(self, name: str, path: _program.FilePath | IO[bytes]) -> Model:
        """Adds a file from `Model.export` or `orrery export` as a version of `name`."""
        with np.load(path, allow_pickle=False) as file:
            arrays = dict(file)
        if "metadata" not in arrays:
            raise ValueError(f"{path} has no array 'metadata', so it is no model")
        text = arrays.pop("metadata").tobytes()
        metadata = json_format.Parse(text, _wire.new("Model"))
        metadata.name = name
        parts = _wire.model_parts(metadata, arrays)
        return Model(self._connection, self._connection.write("ImportModel", parts))

    def add_dataset(
        self,
        name: str,
        data: Data,
        *,
        dt: float | None = None,
        **options: Unpack[_program.Reading],
    ) -> Record:
        """Keeps data on the server, where its name then stands for it in any call."""
        reading = _program.only_reading(options, dt)
        uploads = Uploads(self._connection, reading)
        if words := uploads.words(data):
            self._connection.command(["data", "add", name, *words], reading)
            return _wire.to_record(self._connection.call("GetDataset", name=name))
        if uploads.refer(data):
            raise FileNotFoundError(f"there is no file {data!r}")
        recordings = read_training_data(data, dt)
        return _wire.to_record(uploads.send_as(name, recordings))

    def delete_dataset(self, name: str) -> None:
        """Deletes a data set. The models that were fitted to it stay."""
        self._connection.call("DeleteDataset", name=name)

    def cancel_job(self, job_id: int) -> None:
        """Stops a fit or a sweep that `jobs` lists, whoever started it."""
        self._connection.call("CancelJob", id=job_id)

    def models(self) -> list[Record]:
        """Every version, by name and then by number."""
        models = self._connection.pages("ListModels", "models")
        return [_wire.to_flat_record(model, "details") for model in models]

    def datasets(self) -> list[Record]:
        """The stored data sets, by name."""
        datasets = self._connection.pages("ListDatasets", "datasets")
        return [_wire.to_record(dataset) for dataset in datasets]

    def jobs(self) -> list[Record]:
        """Fits and sweeps, newest first."""
        jobs = self._connection.pages("ListJobs", "jobs")
        return [_wire.to_record(job) for job in jobs]

    def verify(self, *, remove_damaged: bool = False) -> Record:
        """Checks the whole store. Its `damaged` list is empty if all is sound."""
        request = _wire.new("VerifyRequest", remove_damaged=remove_damaged)
        return self._connection.summary("Verify", request)

    def backup(
        self, path: str | os.PathLike[str], *, skip_damaged: bool = False
    ) -> Record:
        """Writes the file that `orrery restore` reads, and returns what it holds.

        Damage in the store is an error, or with `skip_damaged`, a warning.
        """
        request = _wire.new("BackupRequest", skip_damaged=skip_damaged)
        with (
            replacing(path) as draft,
            draft.open("wb") as file,
            closing(self._connection.read("Backup", request)) as responses,
        ):
            draft.chmod(0o600)
            for response in responses:
                if response.HasField("summary"):
                    summary = response.summary
                file.write(response.data)
            # It may replace the only other backup, so it reaches the disk first.
            file.flush()
            os.fsync(file.fileno())
        warn(*(f"skipped {item.name}: {item.problem}" for item in summary.skipped))
        return _wire.to_record(summary)


def connect(
    address: str | None = None,
    *,
    token: str | None = None,
    token_file: str | os.PathLike[str] | None = None,
    tls_ca: str | os.PathLike[str] | None = None,
    progress: bool | None = None,
) -> Client:
    """Connects to `orrery serve`, and fails at once if it is absent or refuses us.

    address: HOST:PORT or unix:PATH. The default is ORRERY_SERVER, or 127.0.0.1:7420.
    token, token_file: the server's token, such as the file `token` in its store. The
        defaults are ORRERY_TOKEN_FILE and ORRERY_TOKEN.
    tls_ca: use TLS, and trust this PEM file. The default is ORRERY_TLS_CA.
    progress: whether to show bars. By default terminals and notebooks get them.
    """
    address = address or os.environ.get("ORRERY_SERVER") or "127.0.0.1:7420"
    token_file = token_file or os.environ.get("ORRERY_TOKEN_FILE")
    tls_ca = tls_ca or os.environ.get("ORRERY_TLS_CA")
    if token is None and token_file:
        token = Path(token_file).expanduser().read_text()
    token = (token or os.environ.get("ORRERY_TOKEN", "")).strip()
    if not (token.isascii() and token.isprintable()):
        raise ValueError("the token must be one line of ASCII characters")
    secure = tls_ca and not address.startswith("unix:")
    trusted = Path(tls_ca or "").expanduser() if secure else None

    connection = Connection(address, token, tls_ca=trusted, progress=progress)
    try:
        connection.call("ListModels", page_size=1)
    except PermissionError as error:
        connection.close()
        raise PermissionError(f"{error}. Pass it as token= or token_file=") from None
    except ConnectionError as error:
        connection.close()
        if "an http1.x server" in str(error) or "parsing HTTP/2" in str(error):
            raise ConnectionError(
                f"{address} does not speak gRPC, so it may be the REST port. "
                "Use the gRPC port, which `orrery serve` prints as it starts"
            ) from None
        raise ConnectionError(f"no server answers at {address}: {error}") from None
    return Client(connection)


def local(
    store: str | os.PathLike[str] | None = None,
    *,
    program: str | os.PathLike[str] | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Client:
    """Starts a private server, which ends with `close` or with this process.

    store: the directory that keeps the models. Without one they end with the server.
    program: the `orrery` program. The default is ORRERY_PROGRAM, or else the one that
        came with the package, or the one on PATH.
    threads: the most threads to compute with. Results do not depend on it.
    progress: as in `connect`.
    """
    server = LocalServer(store, program, threads)
    return Client(
        Connection(
            server.address,
            server.token,
            program=program,
            progress=progress,
            on_close=server.stop,
        )
    )


# By process, as a forked child cannot use its parent's connection.
_unpickled: dict[int, tuple[Client, dict[bytes, Model]]] = {}
_unpickling = threading.Lock()


def unpickle(name: str, exported: bytes) -> Model:
    """A process keeps all such models on one server, and each of them once."""
    with _unpickling:
        if os.getpid() not in _unpickled:
            _unpickled[os.getpid()] = (local(), {})
        client, models = _unpickled[os.getpid()]
        key = hashlib.sha256(exported).digest()
        if key not in models:
            models[key] = client.import_model(name, io.BytesIO(exported))
        return models[key]
