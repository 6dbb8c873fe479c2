"""The rules that overrule the network: it may move an outline, but never erase a near thing."""

from edgesr_ros.core.arrays import Floats
from edgesr_ros.core.methods.repair.candidates import RAY_COUNT, RAYS
from edgesr_ros.core.methods.repair.grid import MARGIN, RED, W
from edgesr_ros.core.methods.repair.verdicts import Verdicts
from edgesr_ros.core.runtime.jit import inlined, single, unsigned
from edgesr_ros.core.runtime.parallel import parallel

BEHIND = 0.97  # a w below this share of a sample's lies behind it
DEEPEST_RETREAT = 7  # samples from the measured outline: as far as cameras fatten
FARTHEST_BODY = 13  # samples to the part that stays
LEAST_CONTRAST = 6  # levels, summed over red, green and blue, for colour to show an outline
THIN, SMALL = 2, 16  # samples across: one way, and every way
WIDEST_RIM = 4  # holes beside a thin thing that are looked past


def keep_obstacles(channels: Floats, verdicts: Verdicts) -> Verdicts:
    """A sample that was to go behind or away keeps its measured w, unless it may retreat.

    It then gets the trust that the verdict leaves, so that a doubted obstacle shows as such. Even a
    lone sample stays: a later stage rejects it, unless it persists in a stream.
    """
    guarded = Verdicts(verdicts.w.copy(), verdicts.trust)
    _guard_row(len(verdicts.w) - 2 * MARGIN, channels, verdicts.w, guarded)
    return guarded


@parallel
def _guard_row(row: int, channels: Floats, judged: Floats, guarded: Verdicts) -> None:
    i, measured = row + MARGIN, channels[W]
    for j in range(MARGIN, measured.shape[1] - MARGIN):
        at = unsigned(i), unsigned(j)
        if judged[at] < single(BEHIND) * measured[at]:
            trust = guarded.trust[at]
            is_spared = _is_on_thin_thing(measured, i, j) or _is_on_small_thing(measured, i, j)
            if is_spared or not _may_retreat(channels, judged, i, j):
                guarded.w[at], guarded.trust[at] = measured[at], min(trust, 1 - trust)


@inlined
def _may_retreat(channels: Floats, judged: Floats, i: int, j: int) -> bool:
    """Whether a line through the sample leads to a part that stays, and the other way off it."""
    for ray in range(RAY_COUNT):
        di, dj = RAYS[ray, 0], RAYS[ray, 1]
        if _leads_to_a_body(channels, judged, i, j, (di, dj)):
            for back in range(1, DEEPEST_RETREAT + 1):
                if channels[W, i - back * di, j - back * dj] < single(BEHIND) * channels[W, i, j]:
                    return True
    return False


@inlined
def _leads_to_a_body(
    channels: Floats, judged: Floats, i: int, j: int, way: tuple[int, int]
) -> bool:
    """Something must set that body apart from the sample: its colour, or a ramp up to it."""
    own, has_body, is_apart = channels[W, i, j], False, False
    for n in range(1, FARTHEST_BODY + 1):
        y, x = i + n * way[0], j + n * way[1]
        w = channels[W, y, x]
        if w > 0:
            if w < single(BEHIND) * own:
                break
            contrast = single(0)
            for c in range(RED, RED + 3):
                contrast += abs(channels[c, y, x] - channels[c, i, j])
            is_apart |= contrast > LEAST_CONTRAST or single(BEHIND) * w > own
            if has_body:
                break
            has_body = judged[y, x] > single(BEHIND) * own
    return has_body and is_apart


@inlined
def _width(w: Floats, i: int, j: int, di: int, dj: int, most: int) -> int:
    """How many more samples of its surface lie in a line through one, both ways."""
    return _width_towards(w, i, j, di, dj, most) + _width_towards(w, i, j, -di, -dj, most)


@inlined
def _width_towards(w: Floats, i: int, j: int, di: int, dj: int, most: int) -> int:
    """Until the surface falls away. Before a nearer one, it counts as `most`."""
    width, level = 0, single(BEHIND) * w[i, j]
    for n in range(1, most + WIDEST_RIM):
        other = w[i + n * di, j + n * dj]
        if 0 < other < level:
            break
        if other > 0:
            width = n
            if width >= most or single(BEHIND) * other > w[i, j]:
                return most
    return width


@inlined
def _is_thin(w: Floats, i: int, j: int) -> bool:
    return w[i, j] > 0 and (
        _width(w, i, j, 0, 1, THIN) < THIN or _width(w, i, j, 1, 0, THIN) < THIN
    )


@inlined
def _is_on_small_thing(w: Floats, i: int, j: int) -> bool:
    """A retreat from all sides would leave little of it."""
    for di, dj in (0, 1), (1, 0), (1, 1), (1, -1):
        if _width(w, i, j, di, dj, SMALL) >= SMALL:
            return False
    return True


@inlined
def _is_on_thin_thing(w: Floats, i: int, j: int) -> bool:
    """Three thin samples in touch make a rod or a small blob; fewer are an outline's fray."""
    if not _is_thin(w, i, j):
        return False
    for ray in range(RAY_COUNT):
        y, x = i + RAYS[ray, 0], j + RAYS[ray, 1]
        if _is_thin(w, y, x):
            for onward in range(RAY_COUNT):
                for a, b in (i, j), (y, x):
                    third = a + RAYS[onward, 0], b + RAYS[onward, 1]
                    if third != (i, j) and third != (y, x) and _is_thin(w, *third):
                        return True
    return False
