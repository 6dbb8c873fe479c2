"""A thread that works on the newest item only, so that delay never builds up."""

from collections.abc import Callable
from threading import Condition, Thread
from typing import Generic, TypeVar

Item = TypeVar("Item")


class Worker(Generic[Item]):
    def __init__(self, work: Callable[[Item], None]) -> None:
        self.dropped = 0
        self._work, self._changed = work, Condition()
        self._newest: Item | None = None
        self._is_stopping = False
        self._thread = Thread(target=self._run, name="edgesr worker", daemon=True)
        self._thread.start()

    def submit(self, item: Item) -> None:
        with self._changed:
            self.dropped += self._newest is not None
            self._newest = item
            self._changed.notify()

    def stop(self, timeout: float | None = None) -> None:
        """Waits for the current item, for at most `timeout` seconds."""
        with self._changed:
            self._is_stopping = True
            self._changed.notify()
        self._thread.join(timeout)

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._newest is not None or self._is_stopping)
                item, self._newest = self._newest, None
            if self._is_stopping or item is None:
                return
            self._work(item)
