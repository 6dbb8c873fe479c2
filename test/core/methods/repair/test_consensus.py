import numpy as np
import pytest

from edgesr_ros.core.geometry.noise import LEAST_JUMP
from edgesr_ros.core.methods.repair.consensus import despeckled
from edgesr_ros.core.methods.repair.decisions import Decisions
from edgesr_ros.core.methods.repair.grid import DOUBT, MARGIN, RED

WALL, NEAR, SHAPE = 0.5, 1.0, (72, 72)


def settled(w, doubt=0.6, color=0):
    channels = np.zeros((5, *SHAPE), np.float32)
    channels[RED:DOUBT], channels[DOUBT] = color, doubt
    given = Decisions(w, np.full_like(w, 0.8))
    result, inside = np.array(given), np.s_[:, MARGIN:-MARGIN, MARGIN:-MARGIN]
    result[inside] = despeckled(channels, given, LEAST_JUMP)
    return Decisions(*result)


@pytest.fixture
def step():
    w = np.full(SHAPE, WALL, np.float32)
    w[:, 36:] = NEAR
    return w


def test_speckles_are_outvoted_and_lose_their_trust(step):
    speckled = step.copy()
    speckled[30, 35], speckled[40, 36], speckled[45, 25] = NEAR, WALL, 0.7
    w, trust = settled(speckled)
    assert w == pytest.approx(step)
    assert trust == pytest.approx(np.where(speckled == step, 0.8, 0.2))


def test_a_sample_that_is_not_doubted_stays(step):
    step[30, 35] = NEAR
    assert np.array_equal(settled(step, doubt=0.1).w, step)


def test_a_line_that_the_colour_shows_stays(step):
    step[:, 45] = WALL
    assert settled(step, color=200 * step).w == pytest.approx(step)


def test_no_hole_is_filled_and_none_spreads(step):
    step[30:40, 30:40], step[35, 33] = 0, WALL
    assert settled(step).w == pytest.approx(step)
