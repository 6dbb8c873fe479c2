"""Which topics of a bag are taken for colour and depth."""

from pathlib import Path

import numpy as np
import pytest
from recordings import RIG, START, cloud, image, info, recording, write_bag

from edgesr_ros.bags.inputs import choose_inputs
from edgesr_ros.bags.reader import open_bag
from edgesr_ros.messages.topics import info_beside
from edgesr_ros.settings import Settings


def view(topic, encoding="mono8"):
    shape = (30, 40, 3) if encoding == "rgb8" else (30, 40)
    return topic, START, image(np.full(shape, 90, np.uint8), encoding, START, "depth")


@pytest.mark.parametrize("encoding", ["mono8", "8UC1", "rgb8"])
@pytest.mark.parametrize("name", ["depth", "tof"])
@pytest.mark.parametrize("options", [(), ("--color-topic", "/cam/color/image_raw")])
def test_eight_bit_depth_is_refused_as_such(edgesr, encoding, name, options):
    records = [record for record in recording(1) if record[0] != "/cam/depth/image_raw"]
    records = [*records, view("/cam/depth/image_raw", encoding)]
    bag = write_bag(Path("in"), [(t.replace("depth", name), *rest) for t, *rest in records])
    printed = edgesr("replay", bag, "out", *options, fails=True)
    assert "8-bit" in printed and f"/cam/{name}/image_raw" in printed
    assert "--color-topic" not in printed


def test_a_view_beside_the_depth_is_not_taken_for_colour(edgesr):
    bag = write_bag(Path("in"), [*recording(1), view("/cam/depth/colorized", "rgb8")])
    assert "on /cam/color/image_raw" in edgesr("replay", bag, "out")


def chosen(names, with_cloud=False):
    """`names` maps each topic to its encoding. Each has an info and a frame of its own."""
    records = [("/points", START, cloud(np.ones((1, 3)), START, "lidar"))] * with_cloud
    for topic, encoding in names.items():
        pixels = np.ones((4, 4), np.uint16 if "16" in encoding else np.uint8)
        records.append((topic, START, image(pixels, encoding, START, topic)))
        records.append((info_beside(topic), START, info(RIG.color, START, topic)))
    with open_bag(write_bag(Path("in"), records)) as bag:
        return choose_inputs(bag, Settings(), {}).images


@pytest.mark.parametrize("with_cloud", [False, True])
@pytest.mark.parametrize(
    ("color", "depth"),
    [
        ("/depthai/image", "/cam/depth/image_raw"),
        ("/cam/color/image_raw", "/cam/aligned_depth_to_infra1/image_raw"),
        ("/cam/color/image_raw", "/ir_cam/Depth"),
        ("/cam/color/image_raw", "/tof/image_raw"),
    ],
)
def test_the_only_two_images_are_taken_whatever_their_names(edgesr, color, depth, with_cloud):
    assert chosen({color: "mono8", depth: "16UC1"}, with_cloud) == (color, depth)


@pytest.mark.parametrize("name", ["/camera/image_raw", "/thermal/image_raw"])
def test_a_sixteen_bit_camera_beside_a_lidar_is_its_guide(edgesr, name):
    assert chosen({name: "mono16"}, with_cloud=True) == (name, "/points")


def test_depth_is_told_from_the_sensors_other_images(edgesr):
    names = {f"/sick/{name}": "16UC1" for name in ("depth", "intensity", "state")}
    assert chosen(names | {"/snr/image": "16UC1"}) == ("/sick/intensity", "/sick/depth")
