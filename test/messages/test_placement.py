"""Raw and rectified images in every mix, and what takes the place of a calibration."""

from itertools import product
from pathlib import Path

import numpy as np
import pytest
from analytic import photograph
from recordings import (
    RIG,
    SCENE,
    START,
    assert_shows_scene,
    compressed,
    file_of,
    image,
    info,
    millimetres,
    pixels_of,
    pose,
    read_bag,
    tf,
    write_bag,
    write_calibration,
)

from edgesr_ros import Camera, InputError, Rig
from edgesr_ros.lab.simulation.tof import rigid_transform
from edgesr_ros.messages.calibration import CalibrationStore
from edgesr_ros.messages.overrides import RigOverrides
from edgesr_ros.messages.pairing import ImagePair
from edgesr_ros.settings import RigSettings

SAME = np.eye(4)
TURNS = rigid_transform((1, -3, 2), (0, 0, 0)), rigid_transform((-2, 4, 1), (0, 0, 0))
RAW = RIG.color, RIG.depth
RECTIFIED = [Camera(c.width, c.height, c.k * [0.95, 0.97, 1]) for c in RAW]
SHAPES = RIG.color.shape, RIG.depth.shape


def beside(metres):
    return rigid_transform((0, 0, 0), (metres, 0, 0))


def stereo_info(stream, frame, shift=0.0):
    p = RECTIFIED[stream].k @ beside(shift)[:3]
    return info(RAW[stream], frame=frame, r=TURNS[stream][:3, :3].ravel(), p=p.ravel())


def locate(names, infos, between=None, color=None, **settings):
    calibration = CalibrationStore(tuple(f"/{n}/{name}" for n, name in enumerate(names)), ("", ""))
    calibration.configure(RigSettings(**settings))
    for history, message in zip(calibration.infos, infos, strict=True):
        history.add(message)
    if between is not None:
        calibration.transforms.add(tf(("color", "depth", between)), is_static=True)
    images = [image(np.zeros((m.height, m.width), np.uint8), "mono8") for m in infos]
    return calibration.locate(ImagePair(color or images[0], images[1], START, 0, START))


def name_of(is_rectified):
    return "image_rect" if is_rectified else "image_raw"


@pytest.mark.parametrize("rectified", list(product([False, True], repeat=2)))
def test_every_mix_replays_the_scene(edgesr, rectified):
    cameras = [(RECTIFIED if is_so else RAW)[n] for n, is_so in enumerate(rectified)]
    turns = [TURNS[n] if is_so else SAME for n, is_so in enumerate(rectified)]
    color, depth = photograph(SCENE, Rig(*cameras, turns[0] @ RIG.depth_to_color @ turns[1].T))
    records = [
        ("/tf_static", tf(("color", "depth", RIG.depth_to_color))),
        (f"/color/{name_of(rectified[0])}", image(color, "rgb8", frame="color")),
        (f"/depth/{name_of(rectified[1])}", image(millimetres(depth), "16UC1", frame="depth")),
        ("/color/camera_info", stereo_info(0, "color")),
        ("/depth/camera_info", stereo_info(1, "depth")),
    ]
    edgesr("replay", write_bag(Path("in"), [(topic, START, m) for topic, m in records]), "out")
    out = read_bag(Path("out"))
    metres = pixels_of(out["/edgesr/depth/image_rect"][0][1]) / 1000
    assert_shows_scene(metres)
    assert np.abs(metres[10:25, 20:140] - 2).max() < 0.003  # a missed turn would tilt the wall
    assert out["/edgesr/depth/camera_info"][0][1].k == pytest.approx(cameras[0].k.ravel())


@pytest.mark.parametrize(
    ("names", "settings", "distorted"),
    [
        (("image_rect_raw", "image_raw"), {}, [True, True]),  # a D405 with aligned depth
        (("image_rect_raw/compressed", "image_rect_raw"), {}, [True, True]),
        (("image_rect_color", "image_raw"), {}, [False, True]),
        (("image_raw", "image_rect_raw"), {}, [True, False]),
        (("image_rectified", "image_unrectified"), {}, [False, True]),
        (("image_rect_raw", "image_rect_raw"), {"color_rectified": True}, [False, False]),
        (
            ("image_rect", "image"),
            {"color_rectified": False, "depth_rectified": True},
            [True, False],
        ),
    ],
)
def test_names_and_settings_say_what_is_rectified(names, settings, distorted):
    rig = locate(names, [info(RIG.color, frame="color")] * 2, **settings).rig
    assert [not camera.is_pinhole for camera in (rig.color, rig.depth)] == distorted


def test_realsenses_name_is_believed_for_native_depth_and_for_a_p_of_its_own():
    names, depth = ["image_rect_raw"] * 2, info(RIG.depth, frame="depth", r=np.zeros(9))
    rig = locate(names, [info(RIG.color, frame="color"), depth], SAME).rig
    assert (rig.color, rig.depth) == (RIG.color, RIG.depth.rectified())
    assert locate(names, [stereo_info(0, "color"), depth], SAME).rig.color == RECTIFIED[0]


@pytest.mark.parametrize("rectified", list(product([False, True], repeat=2)))
@pytest.mark.parametrize("right", [0, 1])
@pytest.mark.parametrize("frames", ["one", "coincident", "apart"])
def test_a_stereo_baseline_counts_once(rectified, right, frames):
    shifts = [-0.06 * (stream == right) for stream in (0, 1)]
    on_shared_axes = beside(shifts[0] - shifts[1])
    between = TURNS[0].T @ on_shared_axes @ TURNS[1] if frames == "apart" else SAME
    infos = [
        stereo_info(0, "color", shifts[0]),
        stereo_info(1, "color" if frames == "one" else "depth", shifts[1]),
    ]
    placement = locate(map(name_of, rectified), infos, between)
    to_shared = [SAME if is_so else TURNS[n] for n, is_so in enumerate(rectified)]
    expected = to_shared[0].T @ on_shared_axes @ to_shared[1]
    assert placement.rig.depth_to_color == pytest.approx(expected)
    assert placement.extrinsic(expected) == pytest.approx(between)
    assert not placement.cautions


def test_a_baseline_that_tf_may_or_may_not_hold_is_mentioned():
    infos = [stereo_info(0, "color"), stereo_info(1, "depth", -0.075)]
    assert "75 mm" in locate(["image_rect"] * 2, infos, beside(0.0375)).cautions[0]


def test_a_bad_r_matters_only_to_a_rectified_image():
    infos = [info(RIG.color, frame="color", r=np.ones(9))] * 2
    assert locate(["image_raw"] * 2, infos).rig.color == RIG.color
    with pytest.raises(InputError, match="depth camera's info: R is"):
        locate(["image_raw", "image_rect"], infos)


@pytest.mark.parametrize(
    ("frame", "between", "settings", "baseline"),
    [
        ("depth", SAME, {}, -0.052),
        ("depth", beside(0.05), {}, 0.05),
        ("/color", SAME, {}, 0),
        ("depth", SAME, {"nominal_extrinsic": ()}, 0),
        ("depth", SAME, {"extrinsic": pose(SAME)}, 0),
    ],
)
def test_the_nominal_transform_replaces_only_an_identity(frame, between, settings, baseline):
    infos = [info(RIG.color, frame="color"), info(RIG.depth, frame=frame)]
    settings = {"nominal_extrinsic": pose(beside(-0.052))} | settings
    placement = locate(["image_raw"] * 2, infos, between, **settings)
    assert placement.rig.depth_to_color == pytest.approx(beside(baseline))
    assert ("nominal_extrinsic (52 mm)" in "".join(placement.cautions)) == (baseline < 0)


def test_a_file_without_a_size_takes_that_of_a_compressed_image(tmp_path):
    (path := tmp_path / "c.yaml").write_text(f"K: {RIG.color.k.tolist()}\nD: []")
    jpeg = compressed(file_of(np.zeros(SHAPES[0], np.uint8), ".jpg"), "jpeg")
    infos = [info(RIG.depth, frame="color")] * 2
    placement = locate(["image_raw"] * 2, infos, color=jpeg, color_info=path)
    assert placement.rig.color == RIG.color.rectified()


def test_each_setting_replaces_its_part_of_a_callers_rig(tmp_path):
    def rig_with(given, **settings):
        placement = RigOverrides(RigSettings(**settings)).place(given, *SHAPES)
        return placement and placement.rig

    parts = {
        "color_info": write_calibration(tmp_path / "c.yaml", RECTIFIED[0]),
        "depth_info": write_calibration(tmp_path / "d.yaml", RECTIFIED[1]),
        "extrinsic": pose(beside(0.02)),
    }
    for given, names in [(None, parts), *((RIG, [name]) for name in parts)]:
        rig = rig_with(given, **{name: parts[name] for name in names})
        assert rig.color == (RECTIFIED if "color_info" in names else RAW)[0]
        assert rig.depth == (RECTIFIED if "depth_info" in names else RAW)[1]
        assert rig.depth_to_color[0, 3] == pytest.approx(0.02 if "extrinsic" in names else 0.05)
    assert rig_with(RIG) is RIG and rig_with(None, color_rectified=True) is None
    assert rig_with(RIG, depth_rectified=True).depth == RIG.depth.rectified()
    with pytest.raises(InputError, match="give color_info and depth_info too"):
        rig_with(None, extrinsic=parts["extrinsic"])
