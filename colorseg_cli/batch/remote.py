"""An existing Dask cluster with a shared file system, as a place to run batches."""

import logging
import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple, TypeVar

from .. import __version__
from ..errors import ColorsegError, UsageError
from ..support.parallel import in_order

try:
    import distributed
except ImportError:
    raise UsageError("--scheduler needs an extra: in colorseg's folder, run pip install '.[cluster]'") from None

Result = TypeVar("Result")

CONNECT_SECONDS = 5
POLL_SECONDS = 1
WORKER_SECONDS = 20


class _Watched(NamedTuple):
    """A call whose result is not awaited for ever. Dask itself would wait for a new worker without end."""

    future: Any
    client: Any

    def result(self) -> Any:
        while True:
            with suppress(TimeoutError):
                return self.future.result(timeout=POLL_SECONDS)
            try:
                self.client.wait_for_workers(1, timeout=WORKER_SECONDS)
            except TimeoutError:
                raise ColorsegError(
                    f"the Dask cluster has had no worker for {WORKER_SECONDS} s; run the same command again to go on"
                ) from None


class Cluster:
    def __init__(self, client: Any, paths: Sequence[str]) -> None:
        self._client = client
        inspect, self._run = _remote_functions(__version__)
        for address, problem in client.run(inspect, paths).items():
            if problem:
                raise UsageError(f"the Dask worker {address} {problem}")
        self.threads = max(1, sum(client.nthreads().values()))

    def map(self, function: Callable[[Any, Any], Result], shared: Any, items: Iterable[Any]) -> Iterator[Result]:
        """Yield `function(shared, item)` in order. Dask runs a call again if its worker dies."""

        def submit(item: Any) -> Any:
            # As plain bytes, a call can pass through a scheduler that does not have colorseg.
            future = self._client.submit(self._run, pickle.dumps((function, shared, item)), pure=False)
            return _Watched(future, self._client)

        try:
            for problem, result in in_order(submit, items, 4 * self.threads):
                if problem:
                    raise ColorsegError(f"a Dask worker that joined later {problem}")
                yield pickle.loads(result)
        except distributed.KilledWorker:
            raise ColorsegError("one batch killed several Dask workers; they may need more memory") from None
        except (CancelledError, distributed.comm.CommClosedError):
            raise ColorsegError("lost the Dask scheduler; run the same command again to go on") from None


@contextmanager
def connect(address: str, paths: Sequence[str]) -> Iterator[Cluster]:
    """Connect, and check that every worker has this version of colorseg and can see `paths`."""
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise UsageError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError:
            raise UsageError(f"the Dask scheduler at {address} has had no worker for {WORKER_SECONDS} s") from None
        yield Cluster(client, paths)


def _remote_functions(version: str) -> tuple[Callable[..., str], Callable[..., tuple[str, bytes]]]:
    """Nested functions are pickled by value, so these also run on a worker that lacks colorseg."""

    def inspect(paths: Sequence[str]) -> str:
        import importlib
        import os

        try:
            found = importlib.import_module("colorseg_cli").__version__
        except ImportError:
            return f"does not have colorseg; install version {version} there"
        if found != version:
            return f"has colorseg {found}, but this is {version}; install the same version there"
        unseen = (
            f"cannot see {path}; it needs the same files at the same paths"
            for path in paths
            if not os.path.exists(path)
        )
        return next(unseen, "")

    def run(call: bytes) -> tuple[str, bytes]:
        if problem := inspect(()):
            return problem, b""
        function, *arguments = pickle.loads(call)
        return "", pickle.dumps(function(*arguments))

    return inspect, run
