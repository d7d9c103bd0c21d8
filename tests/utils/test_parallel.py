import itertools
import operator
import os
import signal
import subprocess
import sys
import tempfile
import time

import pytest

from mbner import MbnerError, UsageError
from mbner.utils.parallel import map_in_parallel

LOCAL_BACKENDS = [{"jobs": 1}, {"jobs": 3}, {"jobs": 2, "processes": True}]


@pytest.mark.parametrize("backend", LOCAL_BACKENDS)
def test_results_are_ordered_and_read_ahead_is_bounded(backend):
    counter = itertools.count()
    results = map_in_parallel(operator.mul, 3, counter, **backend)
    assert list(itertools.islice(results, 40)) == list(range(0, 120, 3))
    results.close()
    assert next(counter) <= 40 + 2 * backend["jobs"]


@pytest.mark.parametrize("backend", LOCAL_BACKENDS)
def test_exception_is_raised_after_preceding_results(backend):
    results = map_in_parallel(operator.truediv, 6, [1, 2, 0, *[3] * 30], **backend)
    assert [next(results), next(results)] == [6, 3]
    with pytest.raises(ZeroDivisionError):
        next(results)


def test_shared_object_is_sent_once_per_process(tmp_path):
    class CreatesDirectoryWhenUnpickled:
        def __reduce__(self):
            return tempfile.mkdtemp, (None, None, tmp_path)

    created_directories = set(
        map_in_parallel(
            operator.add, CreatesDirectoryWhenUnpickled(), [""] * 30, jobs=2, processes=True
        )
    )
    assert 1 <= len(created_directories) <= len(list(tmp_path.iterdir())) <= 2


def test_dead_worker_process_is_reported():
    with pytest.raises(MbnerError, match="worker process died"):
        list(map_in_parallel(operator.call, os._exit, [1] * 30, jobs=2, processes=True))


def test_closing_early_kills_busy_worker_processes():
    sleep_seconds = [0, *[3600] * 30]
    results = map_in_parallel(operator.call, time.sleep, sleep_seconds, jobs=2, processes=True)
    assert next(results) is None
    results.close()


def test_input_error_directly_after_a_submission_propagates():
    """The pool shuts down while its last future may still be queued."""
    items = (1 / divisor for divisor in range(30, -1, -1))
    with pytest.raises(ZeroDivisionError):
        list(map_in_parallel(operator.add, 0, items, jobs=2, processes=True))


@pytest.mark.skipif(sys.platform == "win32", reason="needs process groups")
def test_ctrl_c_stops_busy_worker_processes_without_traceback():
    script = """
import os, signal, sys, time
from mbner.utils.parallel import map_in_parallel
signal.signal(signal.SIGINT, signal.default_int_handler)
def report_and_sleep(seconds, item):
    os.write(1, b"started\\n")
    time.sleep(seconds)
try:
    list(map_in_parallel(report_and_sleep, 3600, range(30), jobs=2, processes=True))
except KeyboardInterrupt:
    sys.exit(130)
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], process_group=0, **pipes) as process:
        assert [process.stdout.readline() for _ in range(2)] == [b"started\n"] * 2
        os.killpg(process.pid, signal.SIGINT)
        assert process.communicate(timeout=60) == (b"", b"")
    assert process.returncode == 130


def test_zero_jobs_raises_usage_error():
    with pytest.raises(UsageError, match="1 or more"):
        map_in_parallel(pow, 2, [], jobs=0)
