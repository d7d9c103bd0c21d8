"""The Dask backend of `mbner.utils.parallel.map_in_parallel`."""

import logging
import pickle
import time
import uuid
from collections.abc import Callable, Generator, Iterable
from contextlib import suppress
from typing import Any, TypeVar

from distributed import Client, KilledWorker, WorkerPlugin, get_worker
from distributed.client import FutureCancelledError
from distributed.comm import CommClosedError, get_address_host_port
from distributed.utils import silence_logging_cmgr

from mbner.errors import MbnerError, UsageError
from mbner.utils.futures import submit_in_order

T = TypeVar("T")
R = TypeVar("R")

CONNECT_TIMEOUT_SECONDS = 6
"""How long the scheduler may take to accept a connection."""

WORKER_TIMEOUT_SECONDS = 60
"""How long the scheduler may have no workers, while they start or restart."""

INITIAL_RESULT_TIMEOUT_SECONDS = 2
"""How long to wait for a result before the first check that the cluster still has workers."""


class _FunctionPlugin(WorkerPlugin):
    """Holds the mapped function, with its shared argument, on each worker.

    Dask sends a plugin to each worker once, including workers that join later. Scattered data
    would be lost with the workers that hold it, and resent whenever Dask drops a replica.
    """

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.pickled_function = pickle.dumps(function)

    def setup(self, worker: object) -> None:
        self.function = pickle.loads(self.pickled_function)
        self.pickled_function = b""


def _call_plugin_function(plugin_name: str, pickled_item: bytes) -> Any:
    plugin: Any = get_worker().plugins[plugin_name]
    return plugin.function(pickle.loads(pickled_item))


class _ClusterFuture:
    """The future of one item. `result` raises instead of blocking if no workers remain."""

    def __init__(self, client: Client, plugin_name: str, item: object) -> None:
        # Pickled, the item is opaque to the scheduler, which would otherwise search it for tasks.
        self._future = client.submit(
            _call_plugin_function, plugin_name, pickle.dumps(item), pure=False
        )
        self._client = client
        self.cancel = self._future.release

    def result(self) -> Any:
        # Even a finished future blocks forever if the last worker died holding its result.
        timeout_seconds = INITIAL_RESULT_TIMEOUT_SECONDS
        while self._future.status != "error":
            with suppress(TimeoutError):
                return self._future.result(timeout=timeout_seconds)
            _wait_for_workers(self._client)
            timeout_seconds *= 2  # A timeout also aborts the download of a large result.
        return self._future.result()


def _wait_for_workers(client: Client) -> int:
    """Block until the cluster has a worker, and return its total number of threads."""
    deadline = time.monotonic() + WORKER_TIMEOUT_SECONDS
    while not (thread_count := sum(client.nthreads().values())):
        if time.monotonic() > deadline:
            raise MbnerError(
                f"The scheduler has had no workers for {WORKER_TIMEOUT_SECONDS} s. "
                f"Start one with: dask worker {client.scheduler.address}"
            )
        time.sleep(0.2)
    return thread_count


def _connect_to_scheduler(address: str) -> Client:
    try:
        # Given an empty address, Dask would start a local cluster instead of failing.
        if not all(get_address_host_port(address)):
            raise ValueError(address)
        return Client(address, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except ValueError:
        raise UsageError(
            f"`scheduler` must be an address such as tcp://HOST:8786, got {address!r}."
        ) from None
    except OSError:
        raise MbnerError(
            f"No Dask scheduler responded at {address} within {CONNECT_TIMEOUT_SECONDS} s. Check "
            "the address and that `dask scheduler` is running there, or omit `scheduler`."
        ) from None


def map_on_cluster(
    function: Callable[[T], R], items: Iterable[T], address: str
) -> Generator[R, None, None]:
    """Map `function` over `items` on the scheduler at `address`, lazily and in order."""
    plugin_name = f"mbner-{uuid.uuid4().hex}"
    # Dask would log a traceback for each failure that is raised below as an MbnerError.
    with silence_logging_cmgr(logging.CRITICAL), _connect_to_scheduler(address) as client:
        try:
            thread_count = _wait_for_workers(client)
            client.register_plugin(_FunctionPlugin(function), name=plugin_name)
            yield from submit_in_order(
                lambda item: _ClusterFuture(client, plugin_name, item), items, 2 * thread_count + 2
            )
        except ModuleNotFoundError as error:
            raise MbnerError(
                f"A worker of {address} cannot import the module {error.name}. Install the same "
                "version of mbner, with the same extras, on the scheduler and on every worker."
            ) from error
        except KilledWorker as error:
            raise MbnerError(
                f"Several workers of {address} died on the same task, perhaps out of memory. "
                "Increase the --memory-limit of `dask worker`."
            ) from error
        except (FutureCancelledError, CommClosedError) as error:
            raise MbnerError(f"The connection to the scheduler at {address} was lost.") from error
        finally:
            if client.status == "running":
                with suppress(OSError, KeyError, ValueError):
                    client.unregister_worker_plugin(plugin_name)
