"""A real scheduler and two worker processes, all on 127.0.0.1."""

import json
import operator
import socket
import subprocess
import sys
import tempfile
from types import SimpleNamespace

import pytest

from mbner import MbnerError, Tagger, UsageError, cli, mine, read, sweep
from mbner.utils.files import get_bundled_directory
from mbner.utils.parallel import map_in_parallel

distributed = pytest.importorskip("distributed", reason="the cluster extra is not installed")

LOOPBACK_OPTIONS = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    directory = tmp_path_factory.mktemp("cluster")
    scheduler_file = directory / "scheduler.json"

    def start_process(role, *options):
        command = [
            sys.executable,
            "-m",
            f"distributed.cli.dask_{role}",
            *LOOPBACK_OPTIONS,
            *options,
        ]
        with (directory / f"{role}.log").open("a") as log:
            return subprocess.Popen([*command, "--scheduler-file", scheduler_file], stderr=log)

    worker_options = ["--no-nanny", "--nthreads", "1", "--local-directory", directory]
    processes = [start_process("scheduler", "--port", "0")]
    processes += [start_process("worker", *worker_options) for _ in range(2)]
    try:
        with distributed.Client(
            scheduler_file=scheduler_file, timeout=60, set_as_default=False
        ) as client:
            client.wait_for_workers(2, timeout=60)
            address = json.loads(scheduler_file.read_text())["address"]
            yield SimpleNamespace(address=address, workers=processes[1:], client=client)
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.fixture(scope="module")
def tagger(cases):
    return Tagger.train(read(cases / "train-small.conll"), "classic", gazetteers="none")


def test_shared_object_is_sent_once_per_worker_and_then_removed(cluster, tmp_path):
    class CreatesDirectoryWhenUnpickled:
        def __reduce__(self):
            return tempfile.mkdtemp, (None, None, tmp_path)

    created_directories = set(
        map_in_parallel(
            operator.add, CreatesDirectoryWhenUnpickled(), [""] * 20, scheduler=cluster.address
        )
    )
    assert len(created_directories) == len(list(tmp_path.iterdir())) == 2
    plugins = cluster.client.run(lambda dask_worker: list(dask_worker.plugins))
    assert not [name for names in plugins.values() for name in names if "mbner" in name]


def test_worker_exception_keeps_its_type(cluster):
    with pytest.raises(ZeroDivisionError):
        list(map_in_parallel(operator.truediv, 1, [1, 0], scheduler=cluster.address))


def test_tag_output_equals_local_output(cluster, tagger, cases, tmp_path):
    tagger.save(tmp_path / "model")
    inputs = [str(cases / name) for name in ("hard-wrapped.txt", "train-small.conll")]
    command = ["tag", *inputs, "-m", str(tmp_path / "model"), "-o"]
    assert cli.run([*command, str(tmp_path / "local.jsonl")]) == 0
    assert cli.run([*command, str(tmp_path / "remote.jsonl"), "--scheduler", cluster.address]) == 0
    assert b"Dunmarrow" in (tmp_path / "remote.jsonl").read_bytes()
    assert (tmp_path / "remote.jsonl").read_bytes() == (tmp_path / "local.jsonl").read_bytes()


def test_mining_output_equals_local_output(cluster, tmp_path):
    raw = get_bundled_directory("corpora") / "raw"
    mine(raw, tmp_path / "local", jobs=1)
    mine(raw, tmp_path / "remote", scheduler=cluster.address)
    local, remote = (
        {path.name: path.read_bytes() for path in (tmp_path / name).rglob("*.*")}
        for name in ("local", "remote")
    )
    assert "LOC.txt" in remote
    assert remote == local


def test_sweep_scores_equal_local_scores(cluster, cases):
    grid = {"system": "classic", "gazetteers": "none", "k": [1, 3], "metric": "mvdm", "folds": 2}
    remote = sweep(cases / "train-small.conll", scheduler=cluster.address, **grid).table
    assert remote["f1"].max() > 0
    assert remote["f1"].equals(sweep(cases / "train-small.conll", **grid).table["f1"])


def test_tagging_completes_after_a_worker_is_killed(cluster, tagger):
    texts = [f"Ilse Varnok sailed {i} miles to Orrin. " * (1 + i % 4) for i in range(120)]
    entities = []
    for document in tagger.pipe(texts, batch_size=60, scheduler=cluster.address):
        entities.append(document.entities)
        if len(entities) == 30:
            cluster.workers[0].kill()
    assert len(cluster.client.nthreads()) == 1
    assert all(entities)
    assert entities == [document.entities for document in tagger.pipe(texts)]


def test_loss_of_all_workers_is_reported(cluster, monkeypatch):
    monkeypatch.setattr("mbner.utils.cluster.WORKER_TIMEOUT_SECONDS", 0)
    monkeypatch.setattr("mbner.utils.cluster.INITIAL_RESULT_TIMEOUT_SECONDS", 0.1)
    results = map_in_parallel(operator.add, 0, range(100), scheduler=cluster.address)
    assert next(results) == 0
    for worker in cluster.workers:
        worker.kill()
    with pytest.raises(MbnerError, match="no workers"):
        list(results)


def test_unreachable_scheduler_is_reported(monkeypatch):
    monkeypatch.setattr("mbner.utils.cluster.CONNECT_TIMEOUT_SECONDS", 0.3)
    with socket.socket() as bound_socket:
        bound_socket.bind(("127.0.0.1", 0))  # Reserves the port, without listening on it.
        address = f"tcp://127.0.0.1:{bound_socket.getsockname()[1]}"
        with pytest.raises(MbnerError, match=f"No Dask scheduler responded at {address}"):
            list(map_in_parallel(pow, 2, [1], scheduler=address))


@pytest.mark.parametrize("address", ["", "127.0.0.1", "tcp://127.0.0.1:port", "web://127.0.0.1:1"])
def test_malformed_address_raises_usage_error(address):
    with pytest.raises(UsageError, match="tcp://HOST:8786"):
        list(map_in_parallel(pow, 2, [1], scheduler=address))
