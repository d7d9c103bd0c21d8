import subprocess
from unittest.mock import Mock

import pytest
from numba.core import event

from mbner.learners import ivf_index
from mbner.pipeline import precompilation


@pytest.mark.parametrize(
    ("core_count", "compilation_count", "expected_count"), [(2, 0, 0), (2, 3, 1), (1, 3, 0)]
)
def test_one_process_runs_only_if_a_kernel_compiles_and_a_core_is_free(
    monkeypatch, core_count, compilation_count, expected_count
):
    monkeypatch.setattr(subprocess, "Popen", popen := Mock())
    monkeypatch.setattr(precompilation, "resolve_job_count", lambda jobs: core_count)
    with pytest.raises(KeyboardInterrupt), precompilation.compile_in_background():
        for _ in range(compilation_count):
            with event.trigger_event("numba:compile"):
                pass
        raise KeyboardInterrupt
    assert popen.call_count == popen.return_value.kill.call_count == expected_count


def test_minimal_model_reaches_the_search_kernel(monkeypatch):
    monkeypatch.setattr(ivf_index, "_search_cells", search := Mock(wraps=ivf_index._search_cells))
    precompilation.compile_learner_kernels()
    assert search.called
