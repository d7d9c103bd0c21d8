"""Opening of input files, gzip files and zip archives, with a limit on decompression."""

import gzip
import os
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, cast

from mbner import limits
from mbner.errors import InputError

_OPEN_ERRORS = (OSError, ValueError, RuntimeError, zipfile.BadZipFile)
# zipfile stops at a member's declared size, but decompresses incrementally only with these.
_SUPPORTED_ZIP_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_ZLIB_CHUNK_BYTES = 1 << 14
_EXPANSION_MESSAGE = (
    f"it decompresses to more than {limits.MAX_COMPRESSION_RATIO} times its size, which is "
    "the limit. If it is valid text, decompress it first"
)


@contextmanager
def open_input(path: str, archive: zipfile.ZipFile | None = None) -> Iterator[IO[bytes]]:
    """Open a file, a member of `archive`, or standard input for "-". Decompress a `.gz` file."""
    with ExitStack() as stack:
        file: IO[bytes]
        try:
            if archive is not None:
                file = stack.enter_context(archive.open(path))
            elif path == "-":
                file = sys.stdin.buffer
            else:
                file = stack.enter_context(Path(path).open("rb"))
        except KeyError:
            raise InputError(f"{path}: there is no such file in the zip file.") from None
        except _OPEN_ERRORS as error:
            name = f"{archive.filename}/{path}" if archive else path
            reason = getattr(error, "strerror", None) or error
            raise InputError(f"{name}: the file cannot be read: {reason}.") from None
        if path.lower().endswith(".gz"):
            file = cast(IO[bytes], stack.enter_context(_LimitedGzipFile(fileobj=file)))
        yield file


@contextmanager
def open_zip_archive(path: str) -> Iterator[zipfile.ZipFile]:
    """Open the zip file at `path` with `load_zip_archive`."""
    with open_input(path) as file:
        yield load_zip_archive(path, file)


def load_zip_archive(path: str, file: IO[bytes]) -> zipfile.ZipFile:
    """Return the archive in `file`, rejecting one that exceeds `MAX_COMPRESSION_RATIO`."""
    try:
        archive = zipfile.ZipFile(file)
    except _OPEN_ERRORS as error:
        raise InputError(f"{path}: the zip file cannot be read: {error}.") from None
    members = archive.infolist()
    if any(member.compress_type not in _SUPPORTED_ZIP_METHODS for member in members):
        raise InputError(
            f"{path}: the zip file uses a compression method other than deflate. Extract it first."
        )
    decompressed_bytes = sum(member.file_size for member in members)
    if _exceeds_expansion_limit(decompressed_bytes, file.seek(0, os.SEEK_END)):
        raise InputError(f"{path}: the zip file cannot be read: {_EXPANSION_MESSAGE}.")
    return archive


def check_zlib_expansion(path: str, data: bytes) -> None:
    """Reject zlib `data` that exceeds `MAX_COMPRESSION_RATIO`, without retaining its content."""
    decompressor, decompressed_bytes = zlib.decompressobj(), 0
    for start in range(0, len(data), _ZLIB_CHUNK_BYTES):
        decompressed_bytes += len(decompressor.decompress(data[start : start + _ZLIB_CHUNK_BYTES]))
        if _exceeds_expansion_limit(decompressed_bytes, len(data)):
            raise InputError(f"{path}: the file cannot be read: {_EXPANSION_MESSAGE}.")
        if decompressor.eof:
            return


class _LimitedGzipFile(gzip.GzipFile):
    """A gzip file that raises OSError once it exceeds `MAX_COMPRESSION_RATIO`."""

    def read(self, size: int | None = -1) -> bytes:
        compressed = cast(IO[bytes], self.fileobj)
        if compressed.seekable() and _exceeds_expansion_limit(self.tell(), compressed.tell()):
            raise OSError(_EXPANSION_MESSAGE)
        return super().read(-1 if size is None else size)


def _exceeds_expansion_limit(decompressed_bytes: int, compressed_bytes: int) -> bool:
    max_bytes = max(
        limits.COMPRESSION_RATIO_EXEMPT_BYTES, limits.MAX_COMPRESSION_RATIO * compressed_bytes
    )
    return decompressed_bytes > max_bytes
