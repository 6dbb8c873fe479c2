"""The threads that share a kernel's work, and one cap for every library that has its own.

A robot's computer is busy. So these threads sleep whenever no kernel follows at once, and a caller
never waits for one that has not begun: it does that share itself. OpenMP's would wait for each
other at every kernel, and hang after a fork.
"""

import ctypes
import os
import sys
from threading import Lock, Thread
from typing import Any, cast

import cv2
import numba

from edgesr_ros.core.runtime.board import BOARD, LOCK, MOST_THREADS, TASK, TEAM_SIZE, help_out

_new_lock = ctypes.PYFUNCTYPE(ctypes.c_ssize_t)(("PyThread_allocate_lock", ctypes.pythonapi))


class _Team:
    def __init__(self, size: int) -> None:
        self.size = size
        self.reset()

    def reset(self) -> None:
        """Forgets the threads, as a forked process must."""
        BOARD.fill(0)
        self._spawning, self._spawned, self._posted = Lock(), 1, 0

    def assemble(self) -> None:
        """Kernels keep to the threads that they had until this is called."""
        if self._posted == self.size:
            return
        with self._spawning:
            # Here, as a fork while another thread compiles would leave Numba locked.
            cast(Any, help_out).compile((numba.intp,))
            for n in range(self._spawned, self.size):
                BOARD[n, LOCK], self._spawned = _new_lock(), n + 1
                Thread(None, help_out, "edgesr kernels", (n,), daemon=True).start()
            BOARD[TASK, TEAM_SIZE] = self._posted = self.size


def _allowed_threads() -> int:
    """Numba's figure follows NUMBA_NUM_THREADS and the cores that the process may use."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    limit = int(asked) if asked.isdecimal() else MOST_THREADS
    return max(min(numba.config.NUMBA_NUM_THREADS, limit, MOST_THREADS), 1)


TEAM = _Team(_allowed_threads())
os.register_at_fork(after_in_child=TEAM.reset)


def cap_threads(count: int) -> None:
    """Numba and torch keep their cap per calling thread, so call this where the work is done."""
    TEAM.size = min(count, _allowed_threads())
    numba.set_num_threads(min(count, numba.config.NUMBA_NUM_THREADS))
    if (torch := sys.modules.get("torch")) and torch.get_num_threads() > count:
        torch.set_num_threads(count)
    if cv2.getNumThreads() > count:
        cv2.setNumThreads(count)
