"""A forked child has none of its parent's threads, so a lock that one held would stay shut."""

import os
from threading import Lock
from weakref import WeakSet

from numba.core.compiler_lock import global_compiler_lock


class ForkSafeLock:
    """Open in a child. What it guards must be whole at any moment."""

    def __init__(self) -> None:
        self.lock = Lock()
        _LOCKS.add(self)

    def __enter__(self) -> None:
        self.lock.acquire()

    def __exit__(self, *error: object) -> None:
        self.lock.release()


def _open_locks() -> None:
    for each in _LOCKS:
        each.lock = Lock()


_LOCKS: WeakSet[ForkSafeLock] = WeakSet()
os.register_at_fork(after_in_child=_open_locks)
# The compiler's state is not whole at every moment, so a fork waits for the kernel in hand.
os.register_at_fork(
    before=global_compiler_lock.acquire,
    after_in_parent=global_compiler_lock.release,
    after_in_child=global_compiler_lock.release,
)
