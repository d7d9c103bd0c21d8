"""The members of a model archive: reproducible zip entries, and arrays in the .npy format."""

import io
import math
import re
import zipfile
import zlib

import numpy as np

_COMPRESSION_LEVEL = 1  # The fastest.
_COMPRESSION_SAMPLE_ELEMENTS = 4096
_MAX_COMPRESSED_FRACTION = 0.5
_READ_CHUNK_BYTES = 1 << 20
_NARROW_DTYPES = (np.uint8, np.int8, np.uint16, np.int16, np.uint32, np.int32)
_NPY_MAGIC = b"\x93NUMPY\x01\x00"
_NPY_HEADER = re.compile(
    rb"\{'descr': '(\|[biu]1|[<>][iuf][248])', 'fortran_order': False, "
    rb"'shape': \(((?:\d{1,10},? ?){0,8})\), \} *\n"
)


def narrow_dtype(array: np.ndarray) -> np.ndarray:
    """Return an integer array in the narrowest dtype that holds it, and other arrays as is."""
    if array.dtype.kind not in "iu" or array.itemsize == 1 or not array.size:
        return array
    minimum, maximum = int(array.min()), int(array.max())
    for dtype in _NARROW_DTYPES:
        dtype_range = np.iinfo(dtype)
        is_in_range = dtype_range.min <= minimum and maximum <= dtype_range.max
        if is_in_range and np.can_cast(dtype, array.dtype):
            return array.astype(dtype, copy=False)
    return array


def write_compressed(archive: zipfile.ZipFile, name: str, data: bytes) -> None:
    """Add `data` to `archive` as the deflated member `name`."""
    archive.writestr(_make_member_info(name), data, zipfile.ZIP_DEFLATED, _COMPRESSION_LEVEL)


def write_array(archive: zipfile.ZipFile, name: str, array: np.ndarray) -> None:
    """Add `array` to `archive` as the .npy member `name`, deflated if it compresses well."""
    if _is_compressible(array):
        # Buffered, because `ZipFile.open` takes no compression level for a given ZipInfo.
        buffer = io.BytesIO()
        np.lib.format.write_array(buffer, array, version=(1, 0), allow_pickle=False)
        write_compressed(archive, name, buffer.getvalue())
        return
    member = _make_member_info(name)
    member.file_size = array.nbytes  # Tells zipfile whether it needs 64-bit sizes.
    with archive.open(member, "w") as stream:
        np.lib.format.write_array(stream, array, version=(1, 0), allow_pickle=False)


def _is_compressible(array: np.ndarray) -> bool:
    """Compress a sample to decide. Deflating weights and hashes costs time and saves little."""
    sample = array.ravel()[array.size // 2 :][:_COMPRESSION_SAMPLE_ELEMENTS].tobytes()
    return len(zlib.compress(sample, _COMPRESSION_LEVEL)) < _MAX_COMPRESSED_FRACTION * len(sample)


def _make_member_info(name: str) -> zipfile.ZipInfo:
    """Return member metadata that depends on neither the current time nor the platform."""
    member = zipfile.ZipInfo(name)  # The default timestamp is 1980-01-01.
    member.create_system = 3  # Unix.
    member.external_attr = 0o644 << 16
    return member


def read_array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    """Read the .npy member `name`, raising ValueError if it is malformed or not numeric.

    `np.load` would allocate whatever size the header declares.
    """
    with archive.open(name) as stream:
        prefix = stream.read(len(_NPY_MAGIC) + 2)
        header = _NPY_HEADER.fullmatch(stream.read(int.from_bytes(prefix[-2:], "little")))
        if not prefix.startswith(_NPY_MAGIC) or header is None:
            raise ValueError("not a numeric array")
        dtype = np.dtype(header[1].decode())
        shape = tuple(map(int, header[2].replace(b",", b" ").split()))
        byte_count = archive.getinfo(name).file_size - stream.tell()
        if math.prod(shape) * dtype.itemsize != byte_count:
            raise ValueError("the array's shape does not match its size")
        data = np.empty(byte_count, np.uint8)
        for offset in range(0, byte_count, _READ_CHUNK_BYTES):
            chunk = data[offset : offset + _READ_CHUNK_BYTES]
            chunk.data[:] = stream.read(chunk.size)
    return (data != 0 if dtype == np.bool_ else data.view(dtype)).reshape(shape)
