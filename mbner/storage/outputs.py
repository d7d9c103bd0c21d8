"""The guard that decides whether an output may replace the file at its path.

A model replaces only a model. Any other output replaces only an unedited output of the same kind,
as `mbner.storage.output_records` or, without a record, the content shows. An empty file, a device
and a pipe can always be written.
"""

import gzip
import json
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from mbner import limits
from mbner.errors import UsageError
from mbner.storage.output_records import compute_record, read_records, write_record
from mbner.utils.files import PathLike, check_output_is_not_input

_MODEL_MANIFEST_NAME = "manifest.json"
_HEAD_BYTES = 1 << 22
_READ_ERRORS = (OSError, EOFError, ValueError, KeyError, RuntimeError, zlib.error)
_PAGE_SIGNATURE = rb"<!DOCTYPE html>.{0,1000}<title>Names found by mbner</title>"


class OutputKind(NamedTuple):
    """A kind of output file other than a model. Define one for each command that writes a file.

    Attributes
    ----------
    command : str
        The command that writes it.
    signature : bytes or None
        A pattern that matches the start of such a file, and of no hand-made one. It
        identifies an output that has no record, such as one written through a shell redirection.
    """

    command: str
    signature: bytes | None = None


TAGGED_TEXT = OutputKind(
    "tag",
    rb"(?:\xef\xbb\xbf)?document,start,end,text,label,score,context[,\r\n]"
    # All the scores of a converted corpus are 1, and a span that was added by hand has none.
    rb'|\{"id": (?!.*"label": "[^"\n]{1,200}"\}).*?"label": "[^"\n]{1,200}", "score": 0\.\d+\}|'
    + _PAGE_SIGNATURE,
)
EXPLANATIONS = OutputKind(
    "explain",
    rb'\{"id": .*?, "reason": "[^\n]{0,2000}"correction": '
    rb"|[^\n]{1,1000}characters \d+-\d+\)\n  |" + _PAGE_SIGNATURE,
)
CONVERTED_CORPUS = OutputKind("convert")
INSTANCES = OutputKind("features")
TRUECASED_TEXT = OutputKind("truecase")
NAME_LIST = OutputKind(
    "names", rb"(?:\xef\xbb\xbf)?entity_id,name,label,(?:mentions|document),|\{\"entity_id\": "
)
SWEEP_REPORT = OutputKind("sweep")


@contextmanager
def guard_output(
    output: PathLike | None, kind: OutputKind, inputs: Iterable[PathLike | None] = ()
) -> Iterator[None]:
    """Run `check_output`, then the block that writes `output`, and record what it wrote."""
    check_output(output, kind, inputs)
    yield
    if (path := _get_content_path(output)) is not None:
        write_record(path, compute_record(path, kind.command))


def check_output(
    output: PathLike | None, kind: OutputKind, inputs: Iterable[PathLike | None] = ()
) -> None:
    """Raise UsageError if `output` is one of `inputs`, or is a file that `kind` may not replace.

    None and "-" stand for standard output.
    """
    if (path := _get_content_path(output)) is None:
        return
    check_output_is_not_input(output, inputs)
    check_output_is_not_model(output)
    records = read_records(path)
    if records and compute_record(path, kind.command) in records:
        return
    if any(record.command == kind.command for record in records):
        problem = f"has changed since `mbner {kind.command}` wrote it"
    elif records or not _has_signature(path, kind):
        problem = f"exists, and is not known to be output of `mbner {kind.command}`"
    else:
        return
    raise UsageError(f"{output} {problem}. Specify another `output`, or delete that file first.")


def check_output_is_not_model(output: PathLike | None) -> None:
    """Raise UsageError if `output` is a model file."""
    if (path := _get_content_path(output)) is not None and read_model_manifest(path) is not None:
        raise UsageError(f"{output} is a model, and would be lost. Write to another file.")


def check_model_output(output: PathLike, inputs: Iterable[PathLike | None] = ()) -> None:
    """Raise UsageError if `output` is one of `inputs`, or is a file other than a model."""
    check_output_is_not_input(output, inputs)
    path = _get_content_path(Path(output).absolute())  # For a model, "-" is a file name.
    if path is not None and read_model_manifest(path) is None:
        raise UsageError(
            f"{output} exists and is not a model, so a model does not replace it. "
            "Specify another file for the model, or delete that file first."
        )


def read_model_manifest(path: Path) -> dict[str, Any] | None:
    """Return the manifest of a model file: empty if it is damaged, and None for another file."""
    with path.open("rb") as file:
        first_bytes = file.read(100)
        if not first_bytes.startswith(b"PK"):
            return None
        try:
            with zipfile.ZipFile(file) as archive, archive.open(_MODEL_MANIFEST_NAME) as stream:
                manifest = json.loads(stream.read(limits.MAX_MANIFEST_BYTES))
        except (zipfile.BadZipFile, *_READ_ERRORS):
            # The name of a zip file's first member starts at byte 30.
            return {} if first_bytes[30:].startswith(_MODEL_MANIFEST_NAME.encode()) else None
    return manifest if isinstance(manifest, dict) and manifest.get("format") == "mbner" else None


def _get_content_path(output: PathLike | None) -> Path | None:
    """Return `output` if it is a regular file that is not empty."""
    if output is None or output == "-":
        return None
    path = Path(output)
    return path if path.is_file() and path.stat().st_size else None


def _has_signature(path: Path, kind: OutputKind) -> bool:
    if kind.signature is None:
        return False
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            return re.match(kind.signature, file.read(_HEAD_BYTES), re.DOTALL) is not None
    except _READ_ERRORS:
        return False
