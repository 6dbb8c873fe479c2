"""What docs/python.md offers beside the call itself."""

import numpy as np
import pytest
from analytic import Panel, make_rig, photograph
from photographs import motorcycle
from recordings import (
    PERIOD,
    RIG,
    SCENE,
    START,
    assert_shows_scene,
    info,
    pixels_of,
    pose,
    read_bag,
    recording,
    write_bag,
    write_calibration,
)

from edgesr_ros import InputError, InputWarning, Rig, Upsampler, read_camera, read_frames, read_rig
from edgesr_ros.lab.simulation.tof import rigid_transform


@pytest.fixture
def files(tmp_path):
    return {
        f"{name}_info": write_calibration(tmp_path / f"{name}.yaml", getattr(RIG, name))
        for name in ("color", "depth")
    }


@pytest.mark.parametrize("method", ["fast", "paper"])
def test_depth_without_colour(method, files):
    depth = photograph(SCENE, RIG)[1]
    result = Upsampler(device="cpu", method=method)(None, depth, RIG)
    assert_shows_scene(result.depth)
    assert result.camera == RIG.color.rectified() and not result.color.any()
    calibrated = Upsampler(device="cpu", method=method, extrinsic=pose(RIG.depth_to_color), **files)
    assert_shows_scene(calibrated(None, depth).depth)


def test_what_needs_a_rig_says_so(upsample):
    color, depth = photograph(SCENE, RIG)
    result = upsample(color, depth)
    for call in result.points, result.normals, result.obstacles, lambda: upsample(None, depth):
        with pytest.raises(InputError, match="rig"):
            call()


def test_the_alignment_outlasts_a_silence():
    shot, upsample = motorcycle(), Upsampler(device="cpu")
    pose = rigid_transform((0, 1, 0), (0, 0, 0)) @ shot.rig.depth_to_color
    rig = Rig(shot.rig.color, shot.rig.depth, pose)
    colors = 4 * [shot.color] + 4 * [None] + [shot.color]
    for n, color in enumerate(colors):
        alignment = upsample(color, shot.depth, rig, n / 30).alignment
        if n > 2:
            assert alignment.lasting_degrees == pytest.approx(1, abs=0.15) and alignment.pixels > 2
            assert not alignment.is_lost


@pytest.mark.parametrize("distance", [1.0, 1.7])
def test_points_and_normals_keep_to_their_surface(upsample, distance):
    rig = make_rig()
    box = Panel(distance, (210, 70, 40), tilt=-0.2, x=(-0.2, 0.2), y=(-0.15, 0.15))
    result = upsample(*photograph([Panel(2.0, tilt=0.3), box], rig), rig)
    points, normals = result.points(), result.normals()
    assert points.dtype == normals.dtype == np.float32
    assert np.array_equal(points[..., 2], result.depth, equal_nan=True)
    off = [np.abs(points @ [-tilt, 0, 1] - z) for tilt, z in ((0.3, 2.0), (-0.2, distance))]
    assert np.nanpercentile(np.minimum(*off), 99) < 0.002
    true = np.where((off[0] < off[1])[..., None], [0.3, 0, -1], [-0.2, 0, -1])
    cosines = (normals * true).sum(axis=2) / np.linalg.norm(true, axis=2)
    assert np.nanmedian(cosines) == pytest.approx(1, abs=1e-4) and np.nanmin(cosines) > 0.7
    assert np.isnan(normals[np.isnan(result.depth)]).all()
    assert np.isfinite(cosines[(result.edges > 0) & (result.depth > 0)]).mean() > 0.7


def test_a_camera_from_an_info_or_a_file(files):
    assert read_camera(info(RIG.color)) == read_camera(files["color_info"]) == RIG.color
    assert read_camera(info(RIG.color), rectified=True) == RIG.color.rectified()
    text = files["color_info"].read_text()
    files["color_info"].write_text(text.replace("image_", "unknown_"))
    assert read_camera(files["color_info"], size=(160, 120)) == RIG.color
    for source, cause in (files["color_info"], "no image size"), (5, "int is no calibration"):
        with pytest.raises(InputError, match=cause):
            read_camera(source)


def test_a_rig_from_a_preset(tmp_path, files):
    preset = tmp_path / "mine.yaml"
    preset.write_text(f"extrinsic: {pose(RIG.depth_to_color)}\ndepth_info: {files['depth_info']}")
    for color in files["color_info"], info(RIG.color), RIG.color:
        rig = read_rig(preset, color_info=color)
        assert (rig.color, rig.depth) == (RIG.color, RIG.depth)
        assert np.allclose(rig.depth_to_color, RIG.depth_to_color)
    with pytest.raises(InputError, match="give extrinsic too"):
        read_rig(**files)
    with pytest.raises(InputError, match="give depth_rectified"):
        read_rig("kinect_v2", **files)
    with pytest.warns(InputWarning, match="nominal"):
        rig = read_rig("kinect_v2", **files, depth_rectified=True)
    assert rig.depth.is_pinhole and rig.depth_to_color[0, 3] == -0.052


def test_a_loop_over_a_bag_gives_replays_pixels(edgesr, tmp_path):
    silent = [r for r in recording(12) if "color/image" not in r[0] or r[1] < START + 3 * PERIOD]
    bag, upsample = write_bag(tmp_path / "in", silent), Upsampler(device="cpu")
    options = "--device", "cpu", "--output-encoding", "32FC1", "--depth-unit", 0.002, "--radial"
    edgesr("replay", bag, "out", *options)
    frames = list(read_frames(str(bag), depth_unit=0.002, radial=True))
    assert [frame.color is None for frame in frames] == 3 * [False] + 9 * [True]
    replayed = read_bag(tmp_path / "out")["/edgesr/depth/image_rect"]
    for frame, (_, expected) in zip(frames, replayed, strict=True):
        assert np.array_equal(upsample(*frame).depth, pixels_of(expected), equal_nan=True)


@pytest.mark.parametrize(
    ("options", "cause"),
    [({}, "no bag"), ({"max_gap": 2}, "no effect"), ({"max_skw": 1}, "did you mean max_skew")],
)
def test_a_loop_refuses_what_it_cannot_use(tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        next(read_frames(tmp_path / "nothing", **options))


@pytest.mark.parametrize("rig", [1.5, "kinect_v2", (RIG.color, RIG.depth)])
def test_what_is_no_rig_is_refused(upsample, rig):
    with pytest.raises(InputError, match="give a Rig"):
        upsample(*photograph(SCENE, RIG), rig)


def test_what_a_masked_array_hides_is_a_hole(upsample):
    color, depth = photograph(SCENE, RIG)
    result = upsample(color, np.ma.masked_greater(depth, 1.5), RIG)
    assert np.nanmax(result.depth) == pytest.approx(1, abs=0.01)
