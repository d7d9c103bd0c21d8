"""Helpers shared by the tests of readers and writers."""

import io
import zipfile

from mbner import read


def list_entities(documents):
    """Return the text and label of every entity in `documents`."""
    return [(entity.text, entity.label) for document in documents for entity in document.entities]


def read_ignoring_notices(path, **options):
    return list(read(path, notices=lambda notice: None, **options))


def build_zip(content_by_name):
    """Return the bytes of a zip file with fixed timestamps."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in content_by_name.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
