"""Organised clouds, 16-bit guides and multizone sensors, from Python."""

import numpy as np
import pytest
from analytic import Panel, beams, directions, ground_truth, make_rig, photograph
from photographs import motorcycle

from edgesr_ros import Camera, CloudRig, Rig, Upsampler
from edgesr_ros.core.geometry.cloud import points_of
from edgesr_ros.core.geometry.organised import find_grid
from edgesr_ros.lab.simulation.tof import rigid_transform

SCENE = [Panel(2.0, tilt=0.2), Panel(1.0, (210, 70, 40), x=(-0.15, 0.15), y=(-0.1, 0.1))]
ORDERS = {
    "as the image": lambda points: points,
    "pmd's exchanged sides": lambda points: points.reshape(points.shape[1], -1, 3),
    "by columns": lambda points: points.swapaxes(0, 1),
    "mirrored": lambda points: points[:, ::-1],
    "the origin for holes": np.nan_to_num,
}


@pytest.mark.parametrize("order", ORDERS)
def test_an_organised_cloud_in_any_frame_is_as_accurate_as_its_depth_image(upsample, order):
    color, depth, rig, truth = motorcycle()
    base = rigid_transform((-80, 10, 95), (0.3, -0.2, 0.8)) if "holes" not in order else np.eye(4)
    points = ORDERS[order](points_of(depth, rig.depth) @ base[:3, :3].T + base[:3, 3])
    cloud_rig = CloudRig(rig.color, rig.depth_to_color @ np.linalg.inv(base))
    ours, theirs = upsample(color, points, cloud_rig), upsample(color, depth, rig)
    errors = [np.nanmean(np.abs(result.depth - truth)) for result in (ours, theirs)]
    assert errors[0] < 1.02 * errors[1]
    assert np.mean(ours.depth > 0) > 0.995 * np.mean(theirs.depth > 0)
    assert len(ours.obstacles()) == pytest.approx(len(theirs.obstacles()), rel=0.02)


def test_an_unorganised_tof_cloud_shows_the_scene_too(upsample):
    rig = make_rig()
    color, depth = photograph(SCENE, rig)
    points = np.random.default_rng(0).permutation(points_of(depth, rig.depth).reshape(-1, 3))
    result = upsample(color, points, CloudRig(rig.color, rig.depth_to_color))
    truth, is_seen, _ = ground_truth(SCENE, rig, result.camera)
    assert np.mean(np.abs(result.depth / truth - 1)[is_seen] < 0.01) > 0.98


def test_points_in_no_order_are_no_grid():
    rig = make_rig()
    points = points_of(photograph(SCENE, rig)[1], rig.depth)
    assert find_grid(points).shape == rig.depth.shape
    shuffled = np.random.default_rng(0).permutation(points.reshape(-1, 3))
    assert find_grid(shuffled.reshape(points.shape)) is None


def test_one_sweep_that_looks_like_a_camera_loses_no_later_obstacle():
    rig, upsample = make_rig(), Upsampler(device="cpu")
    rays = beams(np.linspace(20, -20, 64)[:, None], np.linspace(-180, 180, 512))
    for n, points in enumerate([np.where(rays[..., 2:] > 0.8, 3 * rays, np.nan), 3 * rays]):
        result = upsample(None, points, CloudRig(rig.color, np.eye(4)), n / 10)
    assert np.count_nonzero(result.obstacles()[:, 2] < -1) > 5000


def test_holes_at_the_sensors_place_are_no_obstacle_far_from_the_frames_origin(upsample):
    rig, odom = make_rig(), rigid_transform((0, 0, 0), (300, 0, 0))
    points = points_of(photograph(SCENE, rig)[1], rig.depth)
    points[:20] = 0
    far_rig = CloudRig(rig.color, rig.depth_to_color @ np.linalg.inv(odom))
    assert upsample(None, points + odom[:3, 3], far_rig).obstacles()[:, 2].min() > 0.98


def thermal(low=29300, high=30065):
    rig = make_rig(ratio=6)
    color, depth = photograph(SCENE, rig)
    counts = np.where(color[..., 0] > 200, high, low) + np.indices(rig.color.shape)[1] // 8
    return counts.astype(np.uint16), depth, rig


def test_a_thermal_image_guides_as_well_as_a_colour_image(upsample):
    counts, depth, rig = thermal()
    counts[:9] = 0  # telemetry, or a rectified image's border
    results = upsample(counts, depth, rig), upsample(photograph(SCENE, rig)[0], depth, rig)
    truth = ground_truth(SCENE, rig, results[0].camera)[0]
    wrong = [np.count_nonzero(np.abs(result.depth - truth) > 0.1) for result in results]
    assert wrong[0] <= wrong[1] + 30
    assert np.ptp(results[0].color[50:-50, 50:-50]) > 190 and len(np.unique(results[0].color)) > 20


def test_its_contrast_is_steady_over_a_stream_but_never_blank():
    upsample, (counts, depth, rig) = Upsampler(device="cpu"), thermal()
    with_kettle = counts.copy()
    with_kettle[:60, :60] = 31000
    frames = counts, with_kettle, counts, counts + 5000
    boxes = [int(upsample(x, depth, rig, n / 9).color[180, 240]) for n, x in enumerate(frames)]
    assert np.ptp(boxes) < 12 and boxes[0] > 200


@pytest.mark.parametrize("zones", [4, 8])
@pytest.mark.parametrize("form", ["image", "cloud", "one view"])
def test_a_multizone_sensor_gets_a_size_that_it_can_support(form, zones):
    color_camera = Camera(640, 480, [600, 0, 319.5, 0, 600, 239.5, 0, 0, 1])
    focal, centre = zones / 2 / np.tan(np.radians(22.5)), (zones - 1) / 2
    sensor = Camera(zones, zones, [focal, 0, centre, 0, focal, centre, 0, 0, 1])
    rig = Rig(color_camera, sensor, rigid_transform((0, 0, 0), (0.02, 0, 0)))
    scene = [Panel(2.0), Panel(1.0, (210, 70, 40), x=(-0.22, 0.22), y=(-0.2, 0.2))]
    (color, depth), upsample = photograph(scene, rig), Upsampler(device="cpu")
    if form == "cloud":
        depth = (directions(sensor) * depth[..., None]).swapaxes(0, 1)
        rig = CloudRig(color_camera, rig.depth_to_color)
    result = upsample(color, depth, None if form == "one view" else rig, 0.0)
    height, width = result.depth.shape
    assert 6 * zones <= height <= 18 * zones and result.color.shape == (height, width, 3)
    assert result.depth[[height // 2, height // 10], width // 2] == pytest.approx([1, 2], rel=0.02)
    if form != "one view":  # nothing is made up beside the sensor's view
        assert np.isnan(result.depth[:, [1, -2]]).all()
    if form == "cloud":
        assert upsample(color, 0 * depth, rig, 0.1).depth.shape == (height, width)
