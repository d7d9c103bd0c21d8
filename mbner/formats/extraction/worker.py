"""A child process that runs the extractors under limits on memory and processor time.

A small file can make a native parser allocate gigabytes, run for hours or crash, and Python can
interrupt none of that. In a child process it costs one file. PDFium is also not thread-safe.
"""

import atexit
import os
import pickle
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pkgutil import resolve_name
from typing import IO, NamedTuple, cast

from mbner import limits
from mbner.formats.extraction.base import ExtractedText, ExtractionError, Extractor

_HAS_RESOURCE_LIMITS = sys.platform != "win32"
_SECONDS_PER_PAGE = 0.1
_SIZE_ADVICE = "Split the file, or save it as plain text."


class _Request(NamedTuple):
    extractor_name: str
    data: bytes
    encoding: str | None
    cpu_seconds: float
    memory_bytes: int


class ExtractionWorker:
    """The parent's handle of one child process, which starts on first use and after a failure."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()

    def run_extractor(self, name: str, data: bytes, encoding: str | None) -> list[ExtractedText]:
        """Return all that the extractor `name` ("module:function" in this package) yields.

        Raises ExtractionError for every failure, including an exceeded limit and a crash.
        """
        seconds = limits.EXTRACTION_BASE_SECONDS + limits.EXTRACTION_SECONDS_PER_MB * (
            len(data) >> 20
        )
        request = _Request(name, data, encoding, seconds, limits.MAX_EXTRACTION_MEMORY_BYTES)
        with self._lock:
            if self._process is None or self._process.poll() is not None:
                self.stop_process()
                self._process = _start_process()
            process = self._process
            try:
                _send_message(request, cast(IO[bytes], process.stdin))
                response = pickle.load(cast(IO[bytes], process.stdout))
            except (EOFError, BrokenPipeError, pickle.UnpicklingError):
                response = _describe_exit(process.wait(), request)
            except BaseException:
                self.stop_process()  # Its response would be taken for that of the next request.
                raise
        if isinstance(response, str):
            raise ExtractionError(response)
        return cast(list[ExtractedText], response)

    def stop_process(self) -> None:
        """Kill the child process, if there is one."""
        process, self._process = self._process, None
        if process is not None:
            with suppress(OSError), process:  # Closes the pipes, and waits.
                process.kill()

    def forget_process(self) -> None:
        """After a fork, leave the child process to the original parent."""
        if self._process is not None:
            self._process.returncode = 0  # Otherwise Popen warns that it is still running.
        self._process, self._lock = None, threading.Lock()


WORKER = ExtractionWorker()
atexit.register(WORKER.stop_process)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=WORKER.forget_process)


def _start_process() -> "subprocess.Popen[bytes]":
    # -P keeps the working directory off the module path, and the new session keeps Ctrl-C away.
    return subprocess.Popen(
        [sys.executable, "-P", "-c", f"from {__name__} import serve_requests; serve_requests()"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        start_new_session=True,
    )


def _send_message(message: object, pipe: IO[bytes]) -> None:
    pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()


def _describe_exit(status: int, request: _Request) -> str:
    if _HAS_RESOURCE_LIMITS and status == -signal.SIGPROF:
        return (
            f"extracting its text takes more than {request.cpu_seconds:g} seconds of processor "
            f"time, which is the limit for its size. {_SIZE_ADVICE}"
        )
    return (
        f"extracting its text takes more than {request.memory_bytes >> 20:,} MB of memory, which "
        f"is the limit, or crashes the parser (exit status {status}). {_SIZE_ADVICE}"
    )


def serve_requests() -> None:
    """In the child process, answer each request with a list of texts or an error message."""
    requests, responses = sys.stdin.buffer, sys.stdout.buffer
    sys.stdout = sys.stderr
    with suppress(EOFError):
        while True:
            _send_message(_handle_request(pickle.load(requests)), responses)


def _handle_request(request: _Request) -> list[ExtractedText] | str:
    texts, character_count = [], 0
    try:
        extractor: Extractor = resolve_name(f"{__package__}.{request.extractor_name}")
        _apply_limits(request)
        for extracted in extractor(request.data, request.encoding):
            texts.append(extracted)
            character_count += len(extracted.text)
            if character_count > limits.MAX_RECORD_CHARACTERS:
                return (
                    f"its text is longer than {limits.MAX_RECORD_CHARACTERS:,} characters, which "
                    f"is the limit. {_SIZE_ADVICE}"
                )
            _extend_time_limit(_SECONDS_PER_PAGE)
    except ExtractionError as error:
        return str(error)
    except MemoryError:
        os._exit(1)  # The parser's state is unreliable. The parent reports the limit.
    except ImportError as error:
        return f"its parser cannot be imported: {error}. Reinstall mbner."
    except Exception as error:  # The parsers document no closed set of exceptions.
        return (
            f"the file is damaged or too complex to parse ({type(error).__name__}: {error!s:.200})."
        )
    return texts


def _apply_limits(request: _Request) -> None:
    if not _HAS_RESOURCE_LIMITS:
        return
    import resource

    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    signal.setitimer(signal.ITIMER_PROF, request.cpu_seconds)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # RLIMIT_AS would also count the address space that allocators reserve and never use.
    hard_limit = resource.getrlimit(resource.RLIMIT_DATA)[1]
    with suppress(ValueError):  # The hard limit is lower already, or the system has none (macOS).
        resource.setrlimit(resource.RLIMIT_DATA, (request.memory_bytes, hard_limit))


def _extend_time_limit(seconds: float) -> None:
    if _HAS_RESOURCE_LIMITS:
        signal.setitimer(signal.ITIMER_PROF, signal.getitimer(signal.ITIMER_PROF)[0] + seconds)
