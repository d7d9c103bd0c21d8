import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from support import CASES
from tiny_models import save_tiny_model

settings.register_profile("mbner", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("mbner")


@pytest.fixture(scope="session")
def data_dir():
    directory = os.environ.get("MBNER_DATA")
    if not directory or not Path(directory).is_dir():
        pytest.skip("$MBNER_DATA does not name the directory of public corpora")
    return Path(directory)


@pytest.fixture(scope="session")
def timbl():
    executable = shutil.which("timbl")
    if executable is None:
        pytest.skip("timbl is not installed")
    return executable


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    """The directory of a small BERT model with random weights."""
    return save_tiny_model(tmp_path_factory.mktemp("encoder") / "tiny")


@pytest.fixture(scope="session")
def cases():
    return CASES


@pytest.fixture(scope="session", autouse=True)
def isolated_cache(tmp_path_factory):
    """Cache the starter model in a temporary directory instead of the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MBNER_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield
