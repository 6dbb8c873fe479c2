"""A part of `edgesr benchmark verdict`, on scenes that neither tuning nor the figures use."""

from dataclasses import replace

import numpy as np
import pytest

from edgesr_ros.lab.benchmarks.safety.cameras import CAMERAS
from edgesr_ros.lab.benchmarks.safety.checks import stream_of
from edgesr_ros.lab.benchmarks.safety.scenes import object_scene
from edgesr_ros.lab.benchmarks.suites import verdict
from edgesr_ros.settings import Settings


def outcome(stream, camera, scene, spoil=verdict.as_it_is):
    stream = [(c, d, replace(r, depth=spoil(r.depth, scene.seen))) for c, d, r in stream]
    gain = verdict.gain_of(stream, camera, Settings())
    return verdict.true_outcome(stream, camera, scene.seen), gain == "clear"


@pytest.mark.parametrize(
    ("name", "kind", "spoil"),
    [
        ("time of flight", "leg", verdict.blurred),
        ("stereo", "cable", verdict.without_object),
        ("registered stereo", "post", verdict.bitten),
    ],
)
def test_a_true_gain_is_praised_and_a_spoilt_one_is_not(upsample, name, kind, spoil):
    camera, rng = CAMERAS[name], np.random.default_rng(4)
    scene = object_scene(camera, kind, "visible", True, rng)
    stream = stream_of(upsample, camera, 2 * [scene], rng)
    assert outcome(stream, camera, scene) == ("improved", True)
    assert outcome(stream, camera, scene, spoil) == ("harmed", False)


def test_a_true_rig_that_align_has_moved_is_not_praised(upsample):
    camera, rng = CAMERAS["stereo"], np.random.default_rng(4)
    scene = verdict.decoyed_cartons(camera, rng)
    stream = stream_of(upsample, camera, 3 * [scene], rng)
    assert stream[-1][2].alignment.pixels > 4
    assert outcome(stream, camera, scene) == ("harmed", False)
