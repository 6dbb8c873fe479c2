"""Noise-free scenes through two distorted lenses 50 mm apart."""

import cv2
import numpy as np
import pytest
from analytic import Panel, directions, ground_truth, make_rig, photograph

from edgesr_ros import Upsampler
from edgesr_ros.lab.simulation.reduction import reduce_map

RATIOS = [0.5, 1, 1.5, 3, 5.3, 8, 16]
RED = 200, 60, 50


@pytest.mark.parametrize(
    ("ratio", "roll"), [(r, 0.5) for r in RATIOS] + [(3, 45), (3, 90), (3, 180)]
)
def test_tilted_plane_projects_back_within_a_millimetre(upsample, ratio, roll):
    rig, scene = make_rig(ratio, roll=roll), [Panel(1.45, tilt=1)]
    result = upsample(*photograph(scene, rig), rig)
    truth, shared, _ = ground_truth(scene, rig, result.camera)
    points = directions(result.camera) * result.depth[..., None]
    distances = np.abs(points[..., 2] - points[..., 0] - 1.45)[shared] / 2**0.5
    assert truth.min() < 1 and truth.max() > 3
    assert np.isfinite(distances).mean() > 0.95
    assert np.nanpercentile(distances, 99) < 0.001


@pytest.mark.parametrize("ratio", RATIOS)
@pytest.mark.parametrize("baseline", [0.05, -0.05])
def test_shadow_of_a_box_gets_the_background_or_nothing(upsample, ratio, baseline):
    rig = make_rig(ratio, baseline=baseline)
    scene = [Panel(2.5), Panel(0.6, RED, x=(-0.1, 0.1), y=(-0.1, 0.1))]
    result = upsample(*photograph(scene, rig), rig)
    truth, _, shadow = ground_truth(scene, rig, result.camera)
    assert shadow.sum() > 3000
    assert not (result.depth[shadow] < 2.49).any()
    assert (np.abs(result.depth - 0.6) < 0.001)[truth < 1].mean() > 0.9
    assert not ((result.depth > 0.61) & (result.depth < 2.49)).any()


@pytest.mark.parametrize("ratio", RATIOS)
def test_hole_six_samples_wide_keeps_an_empty_centre(upsample, ratio):
    rig = make_rig(ratio)
    color, depth = photograph([Panel(2.0)], rig)
    row, column = len(depth) // 2, depth.shape[1] // 2
    depth[row - 3 : row + 3, column - 3 : column + 3] = np.nan
    result = upsample(color, depth, rig)
    centre = 2 * directions(rig.depth)[row - 1 : row + 1, column - 1 : column + 1].mean((0, 1))
    u, v, z = result.camera.k @ (rig.depth_to_color @ [*centre, 1])[:3]
    assert np.isnan(result.depth[round(v / z), round(u / z)])


@pytest.mark.parametrize("ratio", RATIOS)
@pytest.mark.parametrize("shade", [RED, Panel.shade], ids=["red", "camouflaged"])
def test_rod_one_sample_wide_survives(upsample, ratio, shade):
    rig = make_rig(ratio)
    scene = [Panel(2.0), Panel(1.2, shade, x=(0.02, 0.02 + 1.2 / rig.depth.k[0, 0]))]
    depth = upsample(*photograph(scene, rig), rig).depth
    assert (np.abs(depth - 1.2) < 0.01).any(axis=1).mean() > 0.8


@pytest.mark.parametrize("scale", [0.5, 0.3])
def test_smaller_output_has_no_depth_between_two_surfaces(scale):
    rig, scene = make_rig(), [Panel(2.0, tilt=0.3), Panel(1.0, RED, x=(-0.1, 0.1))]
    result = Upsampler(output_scale=scale)(*photograph(scene, rig), rig)
    assert result.depth.shape == result.color.shape[:2] == (round(360 * scale), round(480 * scale))
    assert result.camera.k[0, 2] == pytest.approx(scale * (rig.color.k[0, 2] + 0.5) - 0.5)
    wall = ground_truth(scene[:1], rig, result.camera)[0]
    assert np.nanmax(np.minimum(np.abs(result.depth - wall), np.abs(result.depth - 1))) < 0.02


@pytest.mark.parametrize("factor", [4, 8])
def test_corner_of_a_room_is_a_crease_and_no_edge(factor):
    rows, columns = np.indices((128, 160))
    floor = 0.3 + 0.002 * (rows - 60 + 0.15 * columns)
    truth, color = 1 / np.maximum(floor, 0.3), np.where(floor > 0.3, 90, 160).astype(np.uint8)
    result = Upsampler(sensor="point")(color, reduce_map(truth, "point", factor))
    assert not result.edges.any()
    # Interpolation may round the corner off, by a quarter of the floor's step between samples.
    assert np.abs(1 / result.depth - 1 / truth).max() < 0.25 * 0.002 * factor


def test_radial_distance_gives_the_same_plane():
    rig = make_rig()
    color, depth = photograph([Panel(2.0)], rig)
    distance = depth * np.linalg.norm(directions(rig.depth), axis=2)
    assert np.nanmax(np.abs(Upsampler(radial=True)(color, distance, rig).depth - 2)) < 0.001


def test_edges_are_one_pixel_thin_and_enclose_the_box(upsample):
    rig, scene = make_rig(baseline=0), [Panel(2.0), Panel(1.0, RED, x=(-0.2, 0.2), y=(-0.2, 0.2))]
    edges = upsample(*photograph(scene, rig), rig).edges
    _, regions = cv2.connectedComponents(255 - edges, connectivity=4)
    assert regions[180, 240] != regions[10, 10]
    assert np.count_nonzero(edges) == pytest.approx(4 * 0.4 * 432, rel=0.1)
