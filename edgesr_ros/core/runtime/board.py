"""The board on which a caller posts a task, and from which it and its helpers claim the items.

All of it is compiled. Handing the GIL to and fro would take longer than most kernels do.
"""

from functools import partial

import numpy as np

from edgesr_ros.core.arrays import Array
from edgesr_ros.core.runtime.jit import inlined, kernel
from edgesr_ros.core.runtime.native import (
    acquire_lock,
    exchange,
    fetch_add,
    read,
    release_lock,
    run_task,
    shared_array,
    sleep_microseconds,
)

MOST_THREADS = 8  # a frame's kernels are too short to gain from more

# The board has a row for each thread, the caller first, and one for the task. Rows are so long that
# two share no cache line.
BOARD, TASK = np.zeros((MOST_THREADS + 1, 16), np.int64), -1
IS_TAKEN, FUNCTION, ARGUMENTS, COUNT, THREADS, HAS_FAILED, TEAM_SIZE = range(7)
IS_INVITED, IS_DONE, IS_ASLEEP, LOCK, NEXT_ITEM = 0, 1, 2, 3, 8

_SHARES_PER_THREAD = 16  # so that the last share, which others must wait for, is short
# Looks before sleeping: about 0.1 ms and 0.02 ms. A helper that spun for longer would use up its
# share of a busy core, and then lose that core in the middle of an item.
_CALLERS_LOOKS, _HELPERS_LOOKS = 400_000, 60_000
_NAP = 50  # microseconds

_the_board = shared_array("edgesr_board", BOARD)


@partial(kernel, allocates=False)
def share_out(function: int, arguments: int, count: int) -> bool:
    """Runs a task's items, and returns whether one raised."""
    board = _the_board()
    task, threads = board[TASK], min(read(board[TASK], TEAM_SIZE), count)
    if threads < 2 or exchange(task, IS_TAKEN, 1):  # a second caller works alone
        return run_task(function, arguments, 0, count)
    task[FUNCTION], task[ARGUMENTS], task[HAS_FAILED] = function, arguments, 0
    task[COUNT], task[THREADS] = count, threads
    for n in range(threads):
        board[n, NEXT_ITEM] = n * count // threads
    for n in range(1, threads):
        exchange(board[n], IS_INVITED, 1)
        if exchange(board[n], IS_ASLEEP, 0):
            release_lock(board[n, LOCK])
    _claim_items(board, 0)
    for n in range(1, threads):
        if not exchange(board[n], IS_INVITED, 0):  # one that has not begun is not waited for
            while not _soon_set(board[n], IS_DONE, _CALLERS_LOOKS):
                sleep_microseconds(_NAP)  # frees this core for the helper that lost its own
            board[n, IS_DONE] = 0
    has_failed = task[HAS_FAILED] > 0
    exchange(task, IS_TAKEN, 0)
    return has_failed


@partial(kernel, allocates=False)
def help_out(n: int) -> None:
    """A helper's whole life. It stays awake from one kernel to the next, if that comes soon."""
    board = _the_board()
    own = board[n]
    acquire_lock(own[LOCK], 1)  # so that the next call sleeps
    while True:
        if not _soon_set(own, IS_INVITED, _HELPERS_LOOKS):
            exchange(own, IS_ASLEEP, 1)
            acquire_lock(own[LOCK], 1)
        if exchange(own, IS_INVITED, 0):
            _claim_items(board, n)
            exchange(own, IS_DONE, 1)


@inlined
def _soon_set(row: Array, flag: int, most: int) -> bool:
    looks = 0
    while looks < most and not read(row, flag):
        looks += 1
    return looks < most


@inlined
def _claim_items(board: Array, own: int) -> None:
    """Its own part first, whose rows the last kernel left in this core's cache; then the rest."""
    task = board[TASK]
    count, threads = task[COUNT], task[THREADS]
    share = max(count // (threads * _SHARES_PER_THREAD), 1)
    for turn in range(threads):
        part = (own + turn) % threads
        end = (part + 1) * count // threads
        start = fetch_add(board[part], NEXT_ITEM, share)
        while start < end:
            if run_task(task[FUNCTION], task[ARGUMENTS], start, min(start + share, end)):
                task[HAS_FAILED] = 1
            start = fetch_add(board[part], NEXT_ITEM, share)
