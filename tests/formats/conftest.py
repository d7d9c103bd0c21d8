import json

import pytest

from mbner import read


@pytest.fixture
def notices():
    """The notices that `read_content` has collected."""
    return []


@pytest.fixture
def read_content(tmp_path, notices):
    """Return a function that saves text, bytes or a list of JSON records, and reads the file."""

    def save_and_read(file_name, content, **options):
        if isinstance(content, list):
            content = "".join(json.dumps(record) + "\n" for record in content)
        path = tmp_path / file_name
        path.unlink(missing_ok=True)  # Overwriting forces a disk flush on some file systems.
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return list(read(path, notices=notices.append, **options))

    return save_and_read
