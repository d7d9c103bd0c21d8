"""The labels file. Each write is on disk when it returns, and a failed one changes nothing."""

import json
import os
import warnings
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from mbner.errors import InputError, InputWarning, UsageError
from mbner.server.review.answers import Answer
from mbner.storage.outputs import check_output_is_not_model
from mbner.utils.files import write_file_atomically

_RECORD_START = b'{"id": "'


def replace_file_durably(path: Path, content: bytes) -> None:
    """Write `path` atomically, and flush its directory entry where the system allows that."""
    with write_file_atomically(path) as temporary_path:
        temporary_path.write_bytes(content)
    with suppress(OSError):
        descriptor = os.open(path.resolve().parent, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


class AnswerFile:
    """A JSON Lines file with one record for each answered sentence."""

    def __init__(self, path: Path) -> None:
        if path.suffix.lower() != ".jsonl" or (path.exists() and not path.is_file()):
            raise UsageError(f"`output` must be a file whose name ends in .jsonl, got {path}.")
        check_output_is_not_model(path)
        self.path = path
        self._signature: tuple[int, ...] | None = None
        self._ends_with_newline = False

    def has_external_changes(self) -> bool:
        """Whether another program has written the file. A deleted or emptied one is restored."""
        return self._read_signature() not in (self._signature, None)

    def is_appendable(self) -> bool:
        """Whether the file is as last read or written, and ends with a complete line."""
        signature = self._read_signature()
        return self._ends_with_newline and signature is not None and signature == self._signature

    def read_answers(self) -> dict[str, Answer]:
        """Return the answers by sentence key. Of two for one sentence, the later counts."""
        signature = self._read_signature()
        lines = self.path.read_bytes().split(b"\n") if signature else [b""]
        answers: dict[str, Answer] = {}
        for line_number, line in enumerate(lines, 1):
            if not line.strip():
                continue
            try:
                answer = Answer.from_record(json.loads(line))
            except (KeyError, TypeError, ValueError, RecursionError) as error:
                # An append needs an earlier record, and was not acknowledged without its newline.
                is_interrupted = (
                    line_number == len(lines) and line[:8] == _RECORD_START[: len(line)]
                )
                if not (answers and is_interrupted and _is_syntax_error(error)):
                    raise self._make_error(line_number, error) from None
                message = f"{self.path}:{line_number}: dropped a record that was partly written."
                warnings.warn(message, InputWarning, stacklevel=2)
            else:
                answers[answer.sentence.key] = answer
        self._signature, self._ends_with_newline = signature, not lines[-1]
        return answers

    def append_answer(self, answer: Answer) -> None:
        """Add one record to a file that `is_appendable`."""
        size = self.path.stat().st_size
        try:
            with self.path.open("ab") as file:
                file.write(answer.encoded_record)
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            self._ends_with_newline = False  # The next write replaces the file.
            with suppress(OSError):
                os.truncate(self.path, size)
            error.filename = str(self.path)
            raise
        finally:
            self._signature = self._read_signature()

    def write_answers(self, answers: Iterable[Answer]) -> None:
        """Replace all records."""
        replace_file_durably(self.path, b"".join(answer.encoded_record for answer in answers))
        self._signature, self._ends_with_newline = self._read_signature(), True

    def _read_signature(self) -> tuple[int, ...] | None:
        """Return the file's identity, size and modification time; None if it has no content."""
        try:
            status = self.path.stat()
        except FileNotFoundError:
            return None
        return (status.st_ino, status.st_size, status.st_mtime_ns) if status.st_size else None

    def _make_error(self, line_number: int, error: Exception) -> InputError:
        cause = f"{error}" if isinstance(error, InputError) else "It has another layout."
        if isinstance(error, KeyError):
            cause = f"It lacks the key {error}."
        elif _is_syntax_error(error):
            cause = "It is not valid JSON."
        return InputError(
            f"{self.path}:{line_number}: this is not an answer of `mbner review`. {cause} Correct "
            "it, or specify another `output`. To build on a corpus, train a `model` on it."
        )


def _is_syntax_error(error: Exception) -> bool:
    return isinstance(error, json.JSONDecodeError | UnicodeDecodeError)
