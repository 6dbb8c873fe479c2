"""A part of `edgesr benchmark safety`, on scenes that neither tuning nor the figures use."""

from dataclasses import replace

import numpy as np
import pytest

from edgesr_ros import Upsampler
from edgesr_ros.core.geometry.holes import fill_from_nearest
from edgesr_ros.lab.benchmarks.safety import checks
from edgesr_ros.lab.benchmarks.safety.cameras import CAMERAS
from edgesr_ros.lab.benchmarks.suites import safety

OBJECTS, BLACK, FLOOR, RIGS, _ = FAMILIES = safety.families(0.02)
SOME = [
    pytest.param(family, case, id=f"{family.title}, {row}, {n}")
    for family, cases in (
        (OBJECTS, OBJECTS.cases[::23]),
        (BLACK, BLACK.cases[::9]),
        (FLOOR, FLOOR.cases[:1]),
        (RIGS, RIGS.cases[:4]),
    )
    for n, (row, case) in enumerate(cases)
]


@pytest.fixture(scope="module")
def upsampler():
    return Upsampler(device="cpu")


@pytest.mark.parametrize(("family", "case"), SOME)
def test_the_product_holds(upsampler, family, case):
    scores = case(upsampler, rng=np.random.default_rng(2))
    assert family.holds(scores), scores


def test_a_floors_own_slope_does_not_make_a_sills_samples_fly(upsampler):
    scores = OBJECTS.cases[149][1](upsampler, rng=np.random.default_rng([3, 0, 149]))
    assert scores["in obstacles %"] > 99


@pytest.mark.parametrize("case", [case for _, case in FLOOR.cases[1:5]])
def test_a_stereo_cameras_empty_floor_has_no_obstacle(upsampler, case):
    """A few pixels where the range ends may still be edges; see docs/results.md."""
    scores = case(upsampler, rng=np.random.default_rng(2))
    assert scores["highest obstacle mm"] <= 20
    assert scores["edge pixels"] < 30


class Careless(Upsampler):
    """Sees nothing within 2.5 m, and fills every hole."""

    def __call__(self, color, depth, rig, stamp=None):
        result = super().__call__(color, np.where(depth > 2.5, depth, 0), rig, stamp)
        return replace(result, depth=fill_from_nearest(result.depth))


def test_a_careless_filter_fails():
    careless, camera, rng = Careless(device="cpu"), CAMERAS["stereo"], np.random.default_rng(2)
    assert not OBJECTS.holds(checks.object_kept(careless, camera, "leg", "visible", True, rng))
    assert not BLACK.holds(checks.black_object(careless, camera, "leg", True, rng))


def test_the_command_gives_a_table_for_each_family(edgesr, monkeypatch):
    few = [family._replace(cases=family.cases[:1]) for family in FAMILIES]
    monkeypatch.setattr(safety, "families", lambda _: few)
    printed = edgesr("benchmark", "safety", "--method", "fast", "--seed", 2)
    assert all(family.title in printed for family in FAMILIES)


def test_the_stripe_on_a_lone_leg_moves_no_true_rig(upsample):
    _, case = OBJECTS.cases[16]
    assert case.keywords["look"] == "two-toned"
    assert case(upsample, rng=np.random.default_rng([5, 0, 16]))["made up %"] < 1
