"""Making an example can cost more than learning from it, so each may serve in several batches."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np


class ExamplePool:
    """Batches from a sliding window over an endless, seeded series of examples."""

    def __init__(
        self,
        make: Callable[[np.random.Generator], Any],
        seed: int,
        *,
        batch_size: int,
        uses: int,
        window: int = 4000,
        vary: Callable[[Any, np.random.Generator], Any] = lambda example, _: example,
    ) -> None:
        """`vary` makes an example look different each time that it serves."""
        self._vary = vary
        self._seed, self._batch_size, self._uses, self._window = seed, batch_size, uses, window
        self._example = lru_cache(2 * window)(lambda n: make(np.random.default_rng([seed, 0, n])))

    def batch(self, step: int) -> list[Any]:
        """A function of the seed and the step alone, so that a resumed run sees the same data."""
        newest = self._batch_size + step * self._batch_size // self._uses
        window = np.arange(max(newest - self._window, 0), newest)
        rng = np.random.default_rng([self._seed, 1, step])
        picks = rng.choice(window, self._batch_size, False)
        return [self._vary(self._example(int(n)), rng) for n in picks]
