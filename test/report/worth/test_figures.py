"""The figures that need no truth, held against the truth."""

from functools import cache

import cv2
import numpy as np
import pytest
from scipy.stats import spearmanr
from skimage.data import stereo_motorcycle

from edgesr_ros import Camera, Rig
from edgesr_ros.core.geometry.holes import fill_from_nearest
from edgesr_ros.core.geometry.lens import rays
from edgesr_ros.lab.benchmarks.peers import guided_filter, weighted_median
from edgesr_ros.lab.simulation.faults import smeared, with_streaks, with_waves
from edgesr_ros.lab.simulation.rooms import random_room
from edgesr_ros.lab.simulation.stereo import Matcher, Pair, random_dots, structured_light, with_dots
from edgesr_ros.lab.simulation.tof import TofSensor, rigid_transform, tof_rig
from edgesr_ros.report.scores import BAD, rig_scores
from edgesr_ros.report.splat import splat
from edgesr_ros.report.worth.flicker import FLICKER, JUMPS, flicker, follow
from edgesr_ros.report.worth.outlines import EDGE, FLYING, find_crossings, outline_scores

COLOR = Camera(384, 288, [340, 0, 191.5, 0, 340, 143.5, 0, 0, 1])
POSES = np.eye(4), rigid_transform((0.3, 0.8, 0.2), (0.012, 0.003, 0.02))
BASELINE = 0.12
CAMERAS = "tof", "soft tof", "stereo", "structured light"
SEEDS = 1, 2, 3


@cache
def room(seed):
    return random_room([stereo_motorcycle()[0]], np.random.default_rng(seed))


@cache
def view(seed, moment, aside=0):
    return room(seed).render(COLOR, POSES[moment] @ rigid_transform((0, 0, 0), (aside, 0, 0)))


def measure(kind, seed, moment):
    (color, truth), rng = view(seed, moment), np.random.default_rng([seed, moment])
    if "tof" in kind:
        depth = TofSensor().capture(color, truth, tof_rig(COLOR), rng)
        return smeared(depth, 3) if "soft" in kind else depth, tof_rig(COLOR)
    right, small = view(seed, moment, BASELINE), COLOR.resized(192, 144)
    disparities = (np.float32(COLOR.k[0, 0] * BASELINE) / z for z in (truth, right.depth))
    pair = Pair(color, right.color, *disparities).resized(192, 144)
    dots = random_dots(small.shape, 0.15, rng)
    pair = with_dots(pair, dots, 0.5) if kind == "stereo" else structured_light(pair, dots)
    disparity = Matcher(7, float(kind == "stereo")).match(pair.left, pair.right, 32)
    return np.float32(small.k[0, 0] * BASELINE) / disparity, Rig(COLOR, small, np.eye(4))


def outputs(upsample, kind, seed, moment):
    """From nearly the truth to badly spoilt."""
    (color, truth), (depth, rig) = view(seed, moment), measure(kind, seed, moment)
    plain, rng = splat(depth, rig), np.random.default_rng(moment)
    fast, whole = upsample(color, depth, rig).depth, fill_from_nearest(plain)
    return {
        "plain": plain,
        "fast": fast,
        "truth": truth,
        "median": weighted_median(color, whole, 7),
        "guided": guided_filter(color, whole, 3),
        "blurred": cv2.GaussianBlur(whole, (0, 0), 3),
        "shifted": np.roll(fast, (4, 5), (0, 1)),
        "shaken": np.roll(plain, 3 - 6 * moment, 1),
        "streaked": with_streaks(plain, 0.7, rng),
        "wavy": with_waves(fast, 0.006, 5, rng),
    }


def true_flicker(earlier, later, seed, given):
    """The change of each surface point's error, followed by the true poses."""
    points = np.dstack([rays(COLOR), np.ones(COLOR.shape)]) * view(seed, 1).depth[..., None]
    points = points @ POSES[1][:3, :3].T + POSES[1][:3, 3]
    x, y = np.moveaxis((points @ COLOR.k.T)[..., :2] / points[..., 2:], 2, 0).astype(np.float32)
    then, true_then, had = (
        cv2.remap(z, x, y, cv2.INTER_NEAREST)
        for z in (fill_from_nearest(earlier), view(seed, 0).depth, given[0])
    )
    seen = np.isclose(true_then, points[..., 2], rtol=0.01) & (had > 0) & (given[1] > 0)
    errors = then[seen] / true_then[seen], (fill_from_nearest(later) / view(seed, 1).depth)[seen]
    return 100 * np.minimum(np.abs(errors[1] - errors[0]), BAD).mean()


def truly_flying(depth, truth, where):
    """The share that lies between the true surfaces around it, and on none of them."""
    rows, columns = np.nonzero(where & (depth > 0))
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(truth, 8, "edge"), (17, 17))
    around = np.log(windows[rows, columns, ::2, ::2].reshape(len(rows), -1))
    own = np.log(depth[rows, columns])
    is_between = (around.min(1) < own) & (own < around.max(1))
    is_apart = np.abs(around - own[:, None]).min(1) > np.maximum(0.15 * np.ptp(around, axis=1), BAD)
    return 100 * np.mean(is_between & is_apart)


def figures_and_errors(upsample, kind, seed):
    """For each output: edge offset, flying and flicker, each as the figure and the true error."""
    earlier, later = (outputs(upsample, kind, seed, moment) for moment in (0, 1))
    (color, truth), given = view(seed, 1), (earlier["plain"], later["plain"])
    crossings = find_crossings(color, given[1], measure(kind, seed, 1)[1].spacing)
    tracks = follow((view(seed, 0).color, color), given)
    jumps = cv2.morphologyEx(np.log(truth), cv2.MORPH_GRADIENT, np.ones((3, 3))) > 0.08
    at_outlines = cv2.dilate(jumps.view(np.uint8), np.ones((17, 17))) & (given[1] > 0)
    rows = {}
    for name, depth in later.items():
        ours = outline_scores(depth, crossings)
        true = rig_scores(depth, np.where(at_outlines, truth, np.nan))
        rows[name] = [
            (ours[EDGE], true["error mm"]),
            (ours[FLYING], truly_flying(depth, truth, at_outlines > 0)),
            (
                flicker(earlier[name], depth, tracks)[FLICKER],
                true_flicker(earlier[name], depth, seed, given),
            ),
        ]
    return rows


@pytest.mark.parametrize("kind", CAMERAS)
def test_figures_rank_outputs_as_the_truth_does(upsample, kind):
    rooms = [figures_and_errors(upsample, kind, seed) for seed in SEEDS]
    means = np.mean([list(rows.values()) for rows in rooms], axis=0)
    edge, flying, flickering = (spearmanr(pairs)[0] for pairs in means.swapaxes(0, 1))
    assert edge > 0.75 and flickering > 0.7
    # A matcher leaves few ramps, so there the figure only tells spoilt outputs from the rest.
    assert flying > 0.7 or "tof" not in kind
    figure = dict(zip(rooms[0], means[:, 1, 0], strict=True))
    assert min(figure["guided"], figure["blurred"]) > max(figure["plain"], figure["fast"])


def step(column, width=200):
    """A near, bright half and a far, dark one."""
    is_near = np.arange(width) < np.full((80, 1), column)
    return np.where(is_near, 200, 50).astype(np.uint8), np.where(is_near, 1, 2).astype(np.float32)


@pytest.mark.parametrize("offset", [-4, 0, 3])
@pytest.mark.parametrize("turn", [np.asarray, np.transpose, np.fliplr])
def test_the_edge_offset_is_in_pixels(offset, turn):
    color, depth = turn(step(100)[0]), turn(step(100 + offset)[1])
    scores = outline_scores(depth, find_crossings(color, depth, 3))
    assert scores == pytest.approx({EDGE: abs(offset), FLYING: 0}, abs=0.05)


def test_a_shadow_costs_nothing_but_a_bite_does():
    color, depth = step(100)
    crossings, shadowed, bitten = find_crossings(color, depth, 3), depth.copy(), depth.copy()
    shadowed[:, 100:106] = bitten[:, 95:106] = np.nan
    assert outline_scores(shadowed, crossings)[EDGE] == pytest.approx(0, abs=0.05)
    assert outline_scores(bitten, crossings)[EDGE] == pytest.approx(5, abs=0.05)
    assert outline_scores(np.full_like(depth, np.nan), crossings)[EDGE] > 10


def test_holes_and_blur_earn_nothing():
    (color, _), (depth, rig) = view(1, 1), measure("tof", 1, 1)
    given = splat(depth, rig)
    crossings = find_crossings(color, given, rig.spacing)
    jumps = cv2.morphologyEx(fill_from_nearest(given), cv2.MORPH_GRADIENT, np.ones((7, 7))) > 0.2
    holed, blurred = np.where(jumps, np.nan, given), cv2.blur(fill_from_nearest(given), (11, 11))
    plain, holed, blurred = (outline_scores(z, crossings) for z in (given, holed, blurred))
    assert min(holed[EDGE], blurred[EDGE]) > plain[EDGE] and blurred[FLYING] > 2 * plain[FLYING]


@pytest.mark.parametrize("shape", [(1, 1), (3, 200), (80, 200)])
@pytest.mark.parametrize("value", [np.nan, 2])
def test_an_empty_scene_has_no_figures(shape, value):
    color, depth = np.zeros((*shape, 3), np.uint8), np.full(shape, value, np.float32)
    assert np.isnan([*outline_scores(depth, find_crossings(color, depth, 3)).values()]).all()
    assert follow((color, color), (depth, depth)) is None


def test_a_cameras_motion_is_no_flicker_but_noise_is():
    colors, truths = zip(view(1, 0), view(1, 1), strict=True)
    tracks, rng = follow(colors, truths), np.random.default_rng(0)
    noisy = [z * rng.normal(1, 0.005, z.shape).astype(np.float32) for z in truths]
    expected = 0.5 * 2 / np.sqrt(np.pi)  # the mean distance between two draws
    assert (
        flicker(*truths, tracks)[FLICKER] < 0.2 < 100 * np.abs(truths[1] / truths[0] - 1).mean() / 5
    )
    assert flicker(*noisy, tracks)[FLICKER] == pytest.approx(expected, rel=0.2)
    holed = [np.where(rng.random(z.shape) < 0.5, np.nan, z) for z in noisy]
    assert flicker(*holed, tracks)[FLICKER] > 0.95 * flicker(*noisy, tracks)[FLICKER]


def test_an_outline_that_slips_jumps():
    colors, truths = zip(view(1, 0), view(1, 1), strict=True)
    tracks, slipped = follow(colors, truths), np.roll(truths[1], 5, 1)
    assert flicker(truths[0], slipped, tracks)[JUMPS] > 4 * flicker(*truths, tracks)[JUMPS]


def test_flicker_is_not_measured_across_a_cut():
    assert follow(*zip(view(1, 0), view(2, 0), strict=True)) is None
