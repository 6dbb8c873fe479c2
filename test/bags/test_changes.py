"""A change of calibration applies from its own frame, in a bag and live."""

import numpy as np
import pytest
from recordings import PERIOD, RIG, START, image, info, tf, write_bag

from edgesr_ros.bags.frames import FrameReader
from edgesr_ros.bags.inputs import choose_inputs
from edgesr_ros.bags.reader import open_bag
from edgesr_ros.lab.simulation.tof import rigid_transform
from edgesr_ros.messages.infos import InfoHistory
from edgesr_ros.messages.transforms import TransformTree
from edgesr_ros.settings import Settings

EXPECTED = 10 * [0] + 10 * [1]
CLOCKS = {
    "steady": [START + n * PERIOD for n in range(20)],
    "looping": [START + n % 10 * PERIOD for n in range(20)],
    "set back": [START + (n - 500 * (n >= 10)) * PERIOD for n in range(20)],
}
MS = 10**6


def picture(stamp, frame="color"):
    if frame == "color":
        return image(np.zeros(RIG.color.shape, np.uint8), "mono8", stamp, frame)
    return image(np.ones(RIG.depth.shape, np.uint16), "16UC1", stamp, frame)


def color_info(version, stamp):
    k = RIG.color.k.copy()
    k[0, 2] = 80 + version
    return info(RIG.color, stamp, "color", k=k.ravel(), p=np.pad(k, ((0, 0), (0, 1))).ravel())


def link(version, stamp):
    return tf(("color", "depth", rigid_transform((0, 0, 0), (version / 100, 0, 0))), stamp=stamp)


def rigs(tmp_path, stamps, records):
    records = [*records, ("/depth/camera_info", START, info(RIG.depth, 0, "depth"))]
    for n, stamp in enumerate(stamps):
        for name in ("color", "depth"):
            records.append((f"/{name}/image_raw", START + n * PERIOD, picture(stamp, name)))
    with open_bag(write_bag(tmp_path / "in", records)) as bag:
        reader = FrameReader(bag, choose_inputs(bag, Settings(), {}), Settings())
        return [frame.rig for frame in reader.frames()]


@pytest.mark.parametrize("clock", CLOCKS)
@pytest.mark.parametrize("sent", [range(20), (0, 10)], ids=["always", "once"])
@pytest.mark.parametrize(
    ("is_stamped", "delay"), [(1, -MS), (1, MS), (1, 150 * MS), (0, -50 * MS), (0, 0), (0, MS)]
)
def test_a_recorded_info(tmp_path, clock, sent, is_stamped, delay):
    stamps, records = CLOCKS[clock], [("/tf_static", START, link(0, 0))]
    for n in sent:
        content = color_info(EXPECTED[n], is_stamped * stamps[n])
        records.append(("/color/camera_info", START + n * PERIOD + delay, content))
    assert [round(rig.color.k[0, 2]) - 80 for rig in rigs(tmp_path, stamps, records)] == EXPECTED


@pytest.mark.parametrize("clock", CLOCKS)
@pytest.mark.parametrize(
    ("topic", "sent", "is_stamped", "delay"),
    [
        ("/tf_static", (0, 10), 1, 0),
        ("/tf_static", (0, 10), 0, -50 * MS),
        ("/tf_static", (7, 10), 1, 0),
        ("/tf", range(20), 0, 0),
        ("/tf", range(20), 1, -MS),
        ("/tf", range(20), 1, 30 * MS),
        ("/tf", range(0, 20, 2), 1, 0),
    ],
)
def test_a_recorded_transform(tmp_path, clock, topic, sent, is_stamped, delay):
    stamps, records = CLOCKS[clock], [("/color/camera_info", START, color_info(0, 0))]
    for n in sent:
        content = link(EXPECTED[n], is_stamped * stamps[n])
        records.append((topic, START + n * PERIOD + delay, content))
    found = [100 * rig.depth_to_color[0, 3] for rig in rigs(tmp_path, stamps, records)]
    assert found == pytest.approx(EXPECTED)


@pytest.mark.parametrize("clock", CLOCKS)
@pytest.mark.parametrize("lead", [0, 1], ids=["in step", "ahead of the images"])
def test_live_calibration(clock, lead):
    stamps, infos, tree, found = CLOCKS[clock], InfoHistory(), TransformTree(), []
    for n in range(20 + lead):
        if n < 20:
            infos.add(color_info(EXPECTED[n], stamps[n]))
            tree.add(link(EXPECTED[n], stamps[n]), is_static=False)
        if n >= lead:
            stamp = stamps[n - lead]
            shift = tree.lookup("color", "depth", stamp)[0, 3]
            found.append((infos.of(picture(stamp)).k[2] - 80, round(100 * shift, 6)))
    assert found == list(zip(EXPECTED, EXPECTED, strict=True))


def test_a_clock_reset_does_not_bring_back_a_replaced_info():
    infos = InfoHistory()
    for version in range(2):
        infos.add(color_info(version, START + version * 10 * PERIOD))
        infos.of(picture(START + version * 10 * PERIOD))
    assert infos.is_pending_for(picture(START))
    assert infos.of(picture(START)).k[2] == 81
