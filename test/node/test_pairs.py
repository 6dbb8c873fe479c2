"""The node and replay form the same pairs."""

import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

import numpy as np
import pytest
from recordings import RIG, START, recording, stamp_of, write_bag

from edgesr_ros.bags.frames import FrameReader
from edgesr_ros.bags.inputs import choose_inputs
from edgesr_ros.bags.reader import open_bag
from edgesr_ros.settings import Settings

MS = 10**6
IMAGES = "/cam/color/image_raw", "/cam/depth/image_raw"
INFOS = "/cam/color/camera_info", "/cam/depth/camera_info"


def free_running_cameras(periods, depth_latency):
    """Records of two cameras with jitter and dropped frames. The arguments are in ms."""
    random = np.random.default_rng(0)
    shot = np.zeros((*RIG.color.shape, 3), np.uint8), np.ones(RIG.depth.shape, np.float32)
    records = []
    for topic, period, latency in zip(IMAGES, periods, (0, depth_latency), strict=True):
        for n in range(2000 // period):
            # Only replay knows the rates in advance, so the first frames are regular.
            jitter, is_dropped = (
                (random.integers(-5, 6), random.random() < 0.1) if n > 5 else (0, 0)
            )
            stamp = START + int(n * period + jitter) * MS
            frame = recording(1, start=stamp, skew=0, shot=shot)
            records += [
                (topic, stamp + latency * MS, content)
                for name, _, content in frame
                if name == topic and not is_dropped
            ]
    calibration = [record for record in recording(1) if record[0] not in IMAGES]
    return calibration + sorted(records, key=lambda record: record[1])


def stamps(pairs):
    return [(stamp_of(pair.color), stamp_of(pair.depth), pair.has_color) for pair in pairs]


@pytest.mark.parametrize("has_message_filters", [False, True])
@pytest.mark.parametrize("max_skew", [-1, 0, 0.04])
@pytest.mark.parametrize(("periods", "depth_latency"), [((33, 40), 3), ((33, 100), 90)])
def test_same_pairs_as_replay(
    bench, tmp_path, monkeypatch, periods, depth_latency, max_skew, has_message_filters
):
    from edgesr_ros.node.inputs import NodeInputs
    from edgesr_ros.node.topics import Topics

    # An empty module: it can be found, but any use of it fails.
    stub = ModuleType("message_filters")
    stub.__spec__ = ModuleSpec("message_filters", None)
    monkeypatch.setitem(sys.modules, "message_filters", stub if has_message_filters else None)
    records, settings = free_running_cameras(periods, depth_latency), Settings(max_skew=max_skew)

    pairing = NodeInputs(bench.node, Topics(IMAGES, INFOS), settings, print, print).pairing
    live = [
        pair
        for topic, time, content in records
        if topic in IMAGES
        for pair in pairing.add(IMAGES.index(topic), content, time)
    ]
    with open_bag(write_bag(tmp_path / "bag", records)) as bag:
        reader = FrameReader(bag, choose_inputs(bag, settings, {}), settings)
        replayed = [frame.pair for frame in reader.read(as_node=True)]
    assert live and stamps(live + pairing.flush()) == stamps(replayed)
