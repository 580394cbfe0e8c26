"""An ordered map over forked copies of this process.

A small image makes dozens of short calls into compiled code, and threads lose much of their gain to handing the
GIL over at each. A fork inherits the loaded kernels and the list of work, so only results are pickled.
"""

import ctypes
import logging
import multiprocessing
import os
import signal
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from ..errors import ColorsegError

Item = TypeVar("Item")
Result = TypeVar("Result")

PR_SET_PDEATHSIG = 1  # Linux's prctl


def fork_map(function: Callable[[Item], Result], items: Sequence[Item], workers: int) -> Generator[Result, None, None]:
    """Like `map`, with the items dealt out in turn. However it ends, the forks end with it."""
    context, pipes = multiprocessing.get_context("fork"), []
    with ExitStack() as stack:
        for worker in range(min(workers, len(items))):
            receiver, sender = context.Pipe(duplex=False)
            process = context.Process(target=_serve, args=(function, items[worker::workers], sender, os.getpid()))
            pipes.append(stack.enter_context(receiver))
            with sender, _signals_held():
                process.start()
                stack.callback(process.join)
                stack.callback(process.kill)
        for index in range(len(items)):
            try:
                result = pipes[index % workers].recv()
            except EOFError:
                raise ColorsegError("a worker process died, perhaps for lack of memory; try again with -j 1") from None
            if isinstance(result, OSError | ColorsegError):
                raise result
            yield result


@contextmanager
def _signals_held() -> Iterator[None]:
    """Python drops an interrupt that arrives during a fork. The fork stays deaf, since its parent will end it."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, (signal.SIGINT, signal.SIGTERM))
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _serve(function: Callable[[Any], Any], items: Sequence[Any], sender: Connection, parent: int) -> None:
    logging.disable()
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)  # an orphan would go on writing, and hold the lock
    try:
        for item in items if os.getppid() == parent else ():
            sender.send(function(item))
    except (OSError, ColorsegError) as error:
        sender.send(error)
