"""Calls to a server: its token, its errors, its streams and its jobs."""

import os
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import grpc
from google.protobuf import message_factory

from orrery import _program, _wire
from orrery._progress import ProgressBar
from orrery._record import Record, replacing, with_keywords
from orrery._wire import Message

_CHANNEL_OPTIONS = [
    ("grpc.max_receive_message_length", 64 << 20),
    # Otherwise http_proxy captures even loopback, and sees the token.
    ("grpc.enable_http_proxy", 0),
    # Replies are read in the caller's thread, which halves the cost of a small call.
    ("SingleThreadedUnaryStream", 1),
]
_CODES = {code.value[0]: code for code in grpc.StatusCode}
_EXCEPTIONS: dict[grpc.StatusCode, type[Exception]] = {
    grpc.StatusCode.INVALID_ARGUMENT: ValueError,
    grpc.StatusCode.ALREADY_EXISTS: ValueError,
    grpc.StatusCode.FAILED_PRECONDITION: ValueError,
    grpc.StatusCode.NOT_FOUND: LookupError,
    grpc.StatusCode.UNAUTHENTICATED: PermissionError,
    grpc.StatusCode.PERMISSION_DENIED: PermissionError,
    grpc.StatusCode.UNAVAILABLE: ConnectionError,
    grpc.StatusCode.DEADLINE_EXCEEDED: TimeoutError,
}
# How long an interrupted caller waits for the server to hear of it.
_CANCEL_SECONDS = 5


def _exception(code: grpc.StatusCode, message: str | None) -> Exception:
    return _EXCEPTIONS.get(code, RuntimeError)(with_keywords(message or ""))


class Connection:
    """Safe to call from many threads. Methods go by their names in orrery.proto."""

    def __init__(
        self,
        address: str,
        token: str,
        *,
        tls_ca: Path | None = None,
        program: _program.FilePath | None = None,
        progress: bool | None = None,
        on_close: Callable[[], object] | None = None,
    ) -> None:
        self.address = address
        self._metadata = (("authorization", f"Bearer {token}"),) if token else ()
        self._progress = progress
        self._on_close = on_close
        self._program = program
        self._stubs: dict[str, Callable[..., Any]] = {}
        self._settings = {"ORRERY_SERVER": address, "ORRERY_TOKEN": token}
        if tls_ca is None:
            self._channel = grpc.insecure_channel(address, _CHANNEL_OPTIONS)
        else:
            self._settings["ORRERY_TLS_CA"] = str(tls_ca.absolute())
            credentials = grpc.ssl_channel_credentials(tls_ca.read_bytes())
            self._channel = grpc.secure_channel(address, credentials, _CHANNEL_OPTIONS)

    def close(self) -> None:
        self._channel.close()
        if self._on_close:
            self._on_close()

    def progress_bar(self) -> ProgressBar:
        return ProgressBar(self._progress)

    def command(self, words: Sequence[str], options: Mapping[str, Any]) -> Record:
        """Runs the program as another client of this server."""
        return _program.run(words, options, self._settings, self._program)

    def call(self, method: str, /, **fields: Any) -> Message:
        request = _wire.new(f"{method}Request", **fields)
        with self._running(method, request) as call:
            return call.result()

    def read(self, method: str, request: Message) -> Generator[Message, None, None]:
        with self._running(method, request) as call:
            yield from call

    def summary(self, method: str, request: Message) -> Record:
        """The last message of a stream that shows its progress until then."""
        with (
            closing(self.read(method, request)) as responses,
            self.progress_bar() as bar,
        ):
            for response in responses:
                bar.show(response.working.stage, response.working.fraction)
        return _wire.to_record(response.summary)

    def write(self, method: str, requests: Iterable[Message]) -> Message:
        # gRPC draws them in a thread of its own, and would only log an exception.
        # The server refuses a stream that ends early.
        failures: list[Exception] = []

        def until_failure() -> Iterator[Message]:
            try:
                yield from requests
            except Exception as failure:
                failures.append(failure)

        try:
            with self._running(method, until_failure()) as call:
                return call.result()
        finally:
            if failures:
                raise failures[0] from None

    def pages(self, method: str, field: str) -> Iterator[Message]:
        token = None
        while token != "":
            page = self.call(method, page_size=1000, page_token=token)
            yield from getattr(page, field)
            token = page.next_page_token

    def run_job(self, method: str, request: Message) -> Message:
        """Starts a job and returns it once it has succeeded. Ctrl-C cancels it."""
        with self._running(method, request) as start:
            try:
                job = self._watch(start.result().id)
            except KeyboardInterrupt:
                # It may have ended just now, or never have started.
                with suppress(grpc.RpcError, grpc.FutureTimeoutError):
                    started = start.result(_CANCEL_SECONDS)
                    cancel = _wire.new("CancelJobRequest", id=started.id)
                    self._start("CancelJob", cancel).result(_CANCEL_SECONDS)
                raise
        if job.state != job.SUCCEEDED:
            raise _exception(_CODES[job.error_code], job.error)
        return job

    def write_report(self, request: Message, path: str | os.PathLike[str]) -> Path:
        """The file appears only when it is whole."""
        with replacing(path) as draft, draft.open("wb") as file:
            file.writelines(self.report(request))
        return Path(path)

    def report(self, request: Message) -> Iterator[bytes]:
        with (
            closing(self.read("Report", request)) as responses,
            self.progress_bar() as bar,
        ):
            for response in responses:
                if response.HasField("working"):
                    bar.show(response.working.stage, response.working.fraction)
                yield response.data

    def _watch(self, job_id: int) -> Message:
        jobs = self.read("WatchJob", _wire.new("WatchJobRequest", id=job_id))
        with closing(jobs), self.progress_bar() as bar:
            for job in jobs:
                bar.show(job.stage or "waiting", job.fraction)
        return job

    def _start(self, name: str, request: Any) -> Any:
        """Returns a future, or an iterator if the response is a stream."""
        if name not in self._stubs:
            method = _wire.SERVICE.methods_by_name[name]
            sides = (method.client_streaming, method.server_streaming)
            kind = "_".join("stream" if streams else "unary" for streams in sides)
            stub = getattr(self._channel, kind)(
                f"/{_wire.SERVICE.full_name}/{name}",
                lambda message: message.SerializeToString(),
                message_factory.GetMessageClass(method.output_type).FromString,
            )
            self._stubs[name] = stub if method.server_streaming else stub.future
        return self._stubs[name](request, metadata=self._metadata)

    @contextmanager
    def _running(self, method: str, request: Any) -> Iterator[Any]:
        call = self._start(method, request)
        try:
            yield call
        except grpc.RpcError as error:
            raise _exception(error.code(), error.details()) from None
        finally:
            call.cancel()
