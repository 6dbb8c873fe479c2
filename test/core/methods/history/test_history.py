"""A stream is steadier than its frames, and never later than they are."""

import pickle
from itertools import pairwise

import cv2
import numpy as np
import pytest
from analytic import Panel, make_rig, photograph
from hypothesis import given
from hypothesis import strategies as st

from edgesr_ros import Camera, Rig, Upsampler
from edgesr_ros.core.geometry.projection import grid_samples
from edgesr_ros.core.methods.history.stage import fuse_with_history
from edgesr_ros.lab.simulation.faults import smooth_noise
from edgesr_ros.lab.simulation.rooms import random_room
from edgesr_ros.lab.simulation.tof import rigid_transform

ROWS, COLUMNS, RATIO = 60, 80, 3
GREY = np.full((RATIO * ROWS, RATIO * COLUMNS, 3), 120, np.uint8)  # it shows no obstacle
NOISE = 0.008
BOX = np.s_[20:40, 30:50]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def scene(where=None, z=None):
    """A wall 2 m away, with a cupboard and a shelf that show how the camera moves."""
    depth = np.full((ROWS, COLUMNS), 2, np.float32)
    depth[35:, 4:20], depth[5:12, 55:75] = 1.4, 1.7
    if where is not None:
        depth[where] = z
    return depth


def white(depth, rng, noise=NOISE):
    return (depth * (1 + noise * rng.standard_normal(depth.shape))).astype(np.float32)


def wavy(depth, rng, noise=NOISE):
    return depth * (1 + np.float32(noise) * smooth_noise(depth.shape, 2, rng))


def streamed(upsample, depths, stamps=None):
    upsample.reset()
    stamps = np.arange(len(depths)) / 30 if stamps is None else stamps
    return [upsample(GREY, z, stamp=t).depth for z, t in zip(depths, stamps, strict=True)]


def fused(depths, stamps=None, seconds=1.0):
    """The samples as the stage leaves them."""
    history, found = None, []
    stamps = np.arange(len(depths)) / 30 if stamps is None else stamps
    for z, stamp in zip(depths, stamps, strict=True):
        shape = RATIO * z.shape[0], RATIO * z.shape[1]
        samples = grid_samples(z, shape, shape, point=False)
        samples, history = fuse_with_history(samples, stamp, history, seconds)
        found.append(samples.z)
    return found


def at_samples(output):
    return output[1::RATIO, 1::RATIO]


def flicker(images):
    return np.nanmean(np.abs(np.diff(images, axis=0)) / images[1:])


def same(a, b):
    return np.array_equal(a, b, equal_nan=True)


@pytest.mark.parametrize(("noisy", "share"), [(white, 0.07), (wavy, 0.28)])
@pytest.mark.parametrize("rate", [6, 30])
def test_a_still_scene_stops_flickering(upsample, rng, noisy, share, rate):
    depths = [noisy(scene(), rng) for _ in range(16)]
    steady = streamed(upsample, depths, np.arange(16) / rate)[8:]
    assert flicker(steady) < share * flicker(depths[8:])
    assert flicker(steady) < flicker([upsample(GREY, z).depth for z in depths[8:]])


@pytest.mark.parametrize(
    ("degrees", "metres"),
    [((0, 0.8, 0), (0, 0, 0)), ((0.4, 0, 1), (0.015, 0, 0)), ((0, 0, 0), (0, 0, 0.02))],
    ids=["panning", "sideways", "ahead"],
)
def test_noise_falls_while_the_camera_moves_and_drops_frames(rng, degrees, metres):
    room, camera = random_room([GREY], rng), make_rig().depth.rectified()
    frames = np.array([0, 1, 2, 3, 4, 5, 8, 9])
    poses = (rigid_transform(n * np.array(degrees), n * np.array(metres)) for n in frames)
    truths = [room.depth(camera, pose) for pose in poses]
    depths = [white(z, rng) for z in truths]
    for z, truth in list(zip(fused(depths, frames / 30), truths, strict=True))[-2:]:
        assert np.abs(z / truth - 1).mean() < 0.55 * 0.8 * NOISE


def test_first_frames_and_unstamped_calls_stand_alone(upsample, rng):
    depths = [white(scene(), rng) for _ in range(3)]
    alone = [upsample(GREY, z).depth for z in depths]
    stream = streamed(upsample, depths)
    assert same(stream[0], alone[0]) and not same(stream[2], alone[2])
    streamed(upsample, depths[:2])
    assert same(upsample(GREY, depths[0]).depth, alone[0])
    assert same(upsample(GREY, depths[2], stamp=2 / 30).depth, stream[2])


def test_a_frame_that_is_repeated_gives_the_same_pixels(upsample, rng):
    assert all(same(*pair) for pair in pairwise(streamed(upsample, [white(scene(), rng)] * 4)))


@pytest.mark.parametrize("settings", [{"history": 0}, {"sensor": "point"}, {"sensor": "area"}])
def test_it_can_be_off_and_leaves_exact_samples_alone(rng, settings):
    upsample, depths = Upsampler(device="cpu", **settings), [white(scene(), rng) for _ in range(2)]
    assert same(streamed(upsample, depths)[1], upsample(GREY, depths[1]).depth)


def test_the_callers_array_may_be_reused(upsample, rng):
    depths = [white(scene(), rng) for _ in range(3)]
    depths[1][30, 60] = np.nan
    expected, buffer = streamed(upsample, depths), np.empty_like(depths[0])
    upsample.reset()
    for n, z in enumerate(depths):
        buffer[:] = z
        assert same(upsample(GREY, buffer, stamp=n / 30).depth, expected[n])


@pytest.mark.parametrize("kind", ["read-only", "column-major", "counts"])
def test_any_kind_of_array_may_be_streamed(upsample, rng, kind):
    depths = [np.rint(1000 * white(scene(), rng)) for _ in range(3)]
    given = [
        np.array(z, "u2" if kind == "counts" else "f4", order="FC"[kind != "column-major"])
        for z in depths
    ]
    for z in given:
        z.flags.writeable = kind != "read-only"
    assert same(streamed(upsample, given)[-1], streamed(upsample, depths)[-1])


@pytest.mark.parametrize(("ratio", "pan", "gap"), [(8, 0, 0), (3, 1, 0), (4, 1, 2), (8, 1, 4)])
def test_a_coarse_camera_that_moves_leaves_a_gap_at_outlines_but_keeps_thin_things(
    upsample, rng, ratio, pan, gap
):
    upsample.reset()
    for n in range(5):
        truth = np.roll(scene(np.s_[15:30, 40:41], 1), pan * n, axis=1)
        color = cv2.resize(100 * truth, None, fx=ratio, fy=ratio, interpolation=cv2.INTER_NEAREST)
        depth = upsample(color.astype(np.uint8), white(truth, rng, 0.002), stamp=n / 30).depth
    assert np.isnan(depth[45 * ratio, 14 * ratio : 30 * ratio]).sum() == gap
    assert (depth[16 * ratio : 29 * ratio] < 1.1).any(axis=1).all()


@pytest.mark.parametrize("noisy", [white, wavy])
@pytest.mark.parametrize("z", [0.6, 1.8])
@pytest.mark.parametrize("where", [BOX, np.s_[10:50, 40:41], np.s_[30:32, 40:42], np.s_[:, :50]])
def test_an_obstacle_is_there_at_once_and_leaves_no_trail(upsample, rng, where, z, noisy):
    truths = [scene()] * 8 + [scene(where, z)] * 6 + [scene()]
    depths = [noisy(truth, rng) for truth in truths]
    stream = streamed(upsample, depths)
    for n in 8, 14:
        outputs = stream[n], upsample(GREY, depths[n]).depth
        ours, alone = (np.abs(at_samples(o) / truths[n] - 1)[where].mean() for o in outputs)
        assert ours < 1.1 * alone + 0.002


def test_a_step_of_two_deviations_is_not_delayed(rng):
    z = 2 * (1 - 2 * NOISE)
    last = fused([white(truth, rng) for truth in [scene()] * 10 + [scene(BOX, z)]])[-1]
    assert last[BOX].mean() == pytest.approx(z, rel=NOISE / 4)


@pytest.mark.parametrize("noisy", [white, wavy])
@pytest.mark.parametrize("step", [0.001, 0.003, 0.01, 0.02])
@pytest.mark.parametrize(
    "where", [BOX, np.s_[5:55, 40:41], np.s_[5:55, 40:43], np.s_[:, 25:], np.s_[:, :]]
)
def test_what_creeps_closer_lags_by_less_than_the_noise(rng, where, step, noisy):
    distances = [1.2] * 8 + [1.2 - step * n for n in range(24)]
    stream = fused([noisy(scene(where, z), rng) for z in distances])
    lags = [out[where].mean() / z - 1 for out, z in zip(stream, distances, strict=True)]
    assert np.convolve(lags, np.ones(6) / 6).max() < NOISE  # a single frame has its own noise


def test_dropouts_are_bridged_where_they_were(upsample, rng):
    rig = make_rig(size=(240, 180))
    color, depth = photograph([Panel(2, tilt=0.3), Panel(1, (200, 50, 50), x=(-0.2, 0.2))], rig)
    upsample.reset()
    ours, alone = [], []
    for n in range(16):
        z = np.where(rng.random(depth.shape) < 0.3, np.nan, white(depth, rng, 0.003))
        ours.append(upsample(color, z, rig, stamp=n / 30).depth > 0)
        alone.append(upsample(color, z, rig).depth > 0)
    assert np.diff(ours[10:], axis=0).mean() < 0.4 * np.diff(alone[10:], axis=0).mean()


def test_a_thing_that_returns_no_light_is_not_painted_over(rng):
    truths = [scene()] * 10 + [scene(BOX, np.nan)]
    assert np.isnan(fused([white(z, rng) for z in truths])[-1][BOX]).all()


@pytest.mark.parametrize("where", [BOX, np.s_[10:50, 40:41], np.s_[30:31, 40:41]])
def test_a_thing_that_leaves_a_hole_is_gone(rng, where):
    truths = [scene(where, 1)] * 10 + [scene(where, np.nan)]
    assert np.isnan(fused([white(z, rng) for z in truths])[-1][where]).all()


@pytest.mark.parametrize("seconds", [0.2, 0.5])
def test_nothing_outlives_history(rng, seconds):
    """Neither in a hole, nor in a mean: the first frames differ there by less than the noise."""
    depths = [white(scene(), rng) for _ in range(22)]
    for z in depths[3:]:
        z[45, 60] = np.nan
    nudged = [z.copy() for z in depths]
    for z in nudged[:3]:
        z[15:30:4, 25:50:4] *= 1.004
    ours, others = fused(depths, seconds=seconds), fused(nudged, seconds=seconds)
    end = 2 + round(30 * seconds)
    assert ours[3][45, 60] > 0 and np.isnan(ours[end][45, 60])
    left = [
        np.median(np.abs(a / b - 1)[15:30:4, 25:50:4]) for a, b in zip(ours, others, strict=True)
    ]
    assert left[3] > 1e-3 and left[end] < 5e-5


@pytest.mark.parametrize("noise", [0, NOISE])
@pytest.mark.parametrize("pan", [0, 1])
def test_a_lone_near_sample_is_an_obstacle_once_it_stays(upsample, rng, noise, pan):
    truths = [scene()] * 3 + [scene((30, 40), 1)] * 6 + [scene()]
    depths = [white(np.roll(z, pan * n, axis=1), rng, noise) for n, z in enumerate(truths)]
    seen = [at_samples(z)[30, 40 + pan * n] for n, z in enumerate(streamed(upsample, depths))]
    assert seen[3] == pytest.approx(2, rel=0.03) and seen[9] == pytest.approx(2, rel=0.03)
    assert seen[6:9] == pytest.approx([1, 1, 1], rel=0.03)


def test_strays_that_do_not_stay_are_no_obstacles(upsample, rng):
    depths = [white(scene((30, 30 + 3 * (n % 2)), 1), rng) for n in range(8)]
    assert np.min(np.array(streamed(upsample, depths))[:, 75:105, 80:110]) > 1.9


@pytest.mark.parametrize("before", [1, 8])
@pytest.mark.parametrize("event", ["cut", "gap", "clock reset", "darkness"])
def test_it_starts_afresh(upsample, rng, event, before):
    depths = [white(scene(), rng) for _ in range(before + 1)]
    stamps = np.arange(before + 1) / 30 + 5
    stamps[-1] += {"gap": 1, "clock reset": -4}.get(event, 0)
    if event == "cut":
        blocks = rng.uniform(1, 2.5, (6, 8)).astype(np.float32)
        depths[-1] = cv2.resize(blocks, (COLUMNS, ROWS), interpolation=cv2.INTER_NEAREST)
    if event == "darkness":
        depths[-2][:] = np.nan
    assert same(streamed(upsample, depths, stamps)[-1], upsample(GREY, depths[-1]).depth)


def test_a_new_calibration_starts_afresh(upsample, rng):
    upsample.reset()
    for n, baseline in enumerate([0.05, 0.05, 0.051]):
        rig = make_rig(size=(240, 180), baseline=baseline)
        color, depth = photograph([Panel(2, tilt=0.3)], rig)
        depth = white(depth, rng)
        last = upsample(color, depth, rig, stamp=n / 30).depth
    assert same(last, upsample(color, depth, rig).depth)


def test_a_sparse_image_may_change_its_extent(upsample, rng):
    depths = [np.zeros(GREY.shape[:2], np.float32) for _ in range(10)]
    for n, sparse in enumerate(depths):
        at_samples(sparse)[:] = white(scene(), rng)
        sparse[:, sparse.shape[1] - 20 * (n % 3) :] = 0
    steady = streamed(upsample, depths)[5:]
    assert flicker(steady) < 0.5 * flicker([upsample(GREY, z).depth for z in depths[5:]])


@pytest.mark.parametrize("shape", [(1, 1), (1, 70), (70, 1), (3, 17), (16, 16), (33, 47)])
@pytest.mark.parametrize("scale", [1e-4, 1, 6e4])
def test_any_size_and_unit_stays_close_to_what_was_measured(rng, shape, scale):
    depths = [white(np.full(shape, scale), rng) for _ in range(4)]
    assert np.allclose(fused(depths), depths, rtol=6 * NOISE, atol=0)


@given(seed=st.integers(0, 999), holes=st.floats(0, 1), strays=st.floats(0, 0.3))
def test_whatever_comes_in_no_sample_is_lost_or_carried_to_another_surface(seed, holes, strays):
    rng, depths = np.random.default_rng(seed), []
    for _ in range(5):
        z = white(np.roll(scene(), rng.integers(-3, 4, 2) * (seed % 2), (0, 1)), rng)
        is_stray = rng.random(z.shape) < strays
        z[is_stray] = 10 ** rng.uniform(-11, 11, is_stray.sum())
        z[rng.random(z.shape) < holes * rng.random()] = np.nan
        depths.append(z)
    for z, out in zip(depths, fused(depths, np.cumsum(rng.uniform(0, 0.3, 5))), strict=True):
        assert out.shape != z.shape or (np.abs(out / z - 1)[z > 0] < 0.12).all()


def test_memory_does_not_grow(rng):
    history, sizes = None, []
    for n in range(80):
        samples = grid_samples(white(scene(), rng), GREY.shape[:2], GREY.shape[:2], point=False)
        history = fuse_with_history(samples, n / 30, history, 1.0)[1]
        sizes.append(len(pickle.dumps(history)))
    assert max(sizes) < 1.01 * sizes[2]


@pytest.mark.parametrize("noisy", [white, wavy])
@pytest.mark.parametrize("noise", [0.003, 0.02])
@pytest.mark.parametrize("tilt", [0, 0.3])
def test_before_a_bare_wall_the_camera_stands_and_a_lone_obstacle_stays(rng, noisy, noise, tilt):
    truth, history = 1 / (0.5 + tilt * np.linspace(-1, 1, 224) * np.ones((172, 1))), None
    truth[80, 100] = 1
    for n in range(12):
        z = noisy(truth.astype(np.float32), rng, noise * np.float32(truth / truth.max()))
        samples = grid_samples(z, (516, 672), (516, 672), point=False)
        history = fuse_with_history(samples, n / 30, history, 1.0)[1]
        assert history.speed == 0
    assert history.frames == 12 and history.is_steady[80, 100]


def test_noise_falls_while_the_camera_pans_over_a_bare_wall(rng):
    across, history = np.linspace(-1, 1, 224) * np.ones((172, 1)) / 1.7, None
    for n in range(6):
        turn = np.radians(0.5 * n)
        truth = 2 / (np.cos(turn) - np.sin(turn) * across)
        samples = grid_samples(white(truth, rng), (516, 672), (516, 672), point=False)
        history = fuse_with_history(samples, n / 30, history, 1.0)[1]
    assert np.std(history.samples.z / truth) < 0.55 * NOISE and history.speed < 2


@pytest.mark.parametrize("noisy", [white, wavy])
def test_noisy_frames_by_turns_do_not_spoil_the_good_ones(rng, noisy):
    depths = [noisy(scene(), rng, (0.003, 0.03)[n % 2]) for n in range(12)]
    given, made = (np.abs(np.array(z) / scene() - 1).mean((1, 2)) for z in (depths, fused(depths)))
    assert (made[::2] <= 1.05 * given[::2]).all()
    assert (made[6:] < 0.7 * given[6:]).all()


def test_a_repeated_stamp_or_a_focusing_lens_does_not_end_the_history(rng):
    upsample, rig = Upsampler(device="cpu"), make_rig(size=(240, 180))
    color, truth = photograph([Panel(2, tilt=0.3)], rig)
    for n, stamp in enumerate([0, 1, 2, 2, 3, 4]):
        lens = Camera(240, 180, rig.color.k + 0.02 * n * np.eye(3, k=2), rig.color.d)
        upsample(color, white(truth, rng), Rig(lens, rig.depth, rig.depth_to_color), stamp / 30)
    assert upsample._memory.history.frames == 5


def test_a_slow_approach_does_not_lag(rng):
    depths = [white(np.full((172, 224), 2 - 0.001 * n, np.float32), rng, 0.004) for n in range(12)]
    assert fused(depths)[-1].mean() == pytest.approx(1.989, abs=0.0004)
