"""A process for long solves, so that a node's streams never wait for one."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any


class Worker:
    """Started on first use, and again if it has died."""

    def __init__(self) -> None:
        self._pool: ProcessPoolExecutor | None = None

    def submit(self, job: Callable[[], Any]) -> Future[Any]:
        if self._pool is None:
            # Forking would copy DDS's threads and sockets.
            self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _settle_in)
        # A new process inherits this mask, so the terminal's Ctrl-C is left to the node.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            return self._pool.submit(job)
        except BrokenProcessPool:
            self._pool = None
            return self.submit(job)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def close(self) -> None:
        if self._pool is not None:
            for child in multiprocessing.active_children():
                child.kill()
            self._pool.shutdown(cancel_futures=True)


def _settle_in() -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(0)
