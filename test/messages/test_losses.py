import numpy as np
import pytest
from recordings import PERIOD, RIG, START, image

from edgesr_ros.core.result import Result
from edgesr_ros.messages.calibration import Frame
from edgesr_ros.messages.losses import LossCounter, Losses, count_overflow
from edgesr_ros.messages.pairing import ImagePair, Pairing
from edgesr_ros.settings import Settings

PAIR = ImagePair(None, None, START, 0, START)


def losses(given=2.0, made=2.0, encoding="auto", pair=PAIR, shade=100, counter=None):
    frame = Frame(
        np.full((20, 20), shade, np.uint8), np.resize(given, (10, 10)), RIG, "color", pair
    )
    depth = np.resize(np.float32(made), (20, 20))
    return (counter or LossCounter()).count(frame, Result(depth, None, None, None, None), encoding)


@pytest.mark.parametrize("hole", [np.uint16(0), np.uint16(65535), np.nan, np.inf])
def test_a_blind_camera_is_blamed(hole):
    (warning,) = (losses() + losses(hole, np.nan) + losses()).warnings()
    assert "1 of 3 frames are empty" in warning and "uncovered" in warning


def test_an_output_that_the_settings_empty_is_not_the_cameras_fault():
    assert "max_depth" in losses(made=np.nan).warnings()[0]


def test_sparse_input_that_fills_the_output_is_no_loss():
    assert not losses(given=[2.0] + 200 * [0]).warnings()


def test_depth_beyond_16_bits_is_lost_only_there():
    made = [2, 70, 70, 1e-4, np.nan]
    (warning,) = losses(made=made, encoding="16UC1").warnings()
    assert "50 % of the depth lies beyond 65.5 m and 25 %" in warning and "32FC1" in warning
    assert losses(np.uint16(9), made).warnings() == [warning]
    assert not losses(made=made).warnings()


def test_overflow_follows_the_unit():
    overflow = count_overflow(np.float32([[13.1, 13.11]]), 1 / 5000)
    assert "50 % of the depth lies beyond 13.1 m" in overflow.warning(1 / 5000, "cure it")


@pytest.mark.parametrize(
    ("colors", "depths", "expected"),
    [
        (range(0, 900, 30), range(0, 900, 10), "raise the colour's rate"),
        (range(0, 900, 10), range(0, 900, 14), "raise max_skew"),
        (range(0, 900, 10), range(0, 900, 30), ""),
        (range(40, 100, 10), range(0, 100, 10), ""),
    ],
)
def test_depth_without_a_partner_is_explained(colors, depths, expected):
    pairing, total = Pairing(Settings(max_skew=0.01), 15), Losses()
    for tick, stream in sorted([(t, 0) for t in colors] + [(t, 1) for t in depths]):
        stamp = START + tick * PERIOD // 10
        for pair in pairing.add(stream, image(np.ones((1, 1), "u1"), "mono8", stamp), stamp):
            total += losses(pair=pair)
    assert [expected in warning for warning in total.warnings()] == [True] * bool(expected)


def test_a_black_colour_image_is_told():
    assert "colour images are black" in losses(shade=3).warnings()[0]
    assert not losses(shade=30).warnings()


@pytest.mark.parametrize(("before", "is_told"), [(8, True), (2, False)])
def test_coverage_that_collapses_is_told_for_as_long_as_it_lasts(before, is_told):
    counter = LossCounter()
    for ninths in [before] * 10 + [1] * 500:
        found = losses(made=[2.0] * ninths + [np.nan] * (9 - ninths), counter=counter)
    assert ["under a third" in text for text in found.warnings()] == [True] * is_told
