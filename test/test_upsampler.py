import numpy as np
import pytest
from analytic import Panel, make_rig, photograph
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from photographs import motorcycle

from edgesr_ros import Camera, InputError, InputWarning, Rig, Upsampler
from edgesr_ros.core.methods.edges import stage
from edgesr_ros.report.scores import rig_scores
from edgesr_ros.report.splat import splat

COLOR = np.zeros((48, 64, 3), np.uint8)
STEP = np.where(np.arange(16) < 8, 1000, 2000) * np.ones((12, 1))
EVERY_MODEL = [("fast", "tof"), ("fast", "point"), ("fast", "area"), ("paper", "tof")]


@pytest.fixture(scope="module")
def shot():
    return motorcycle()


@pytest.fixture(scope="module", params=EVERY_MODEL, ids="-".join)
def any_upsampler(request):
    return Upsampler(method=request.param[0], sensor=request.param[1], float_unit=1)


def test_beats_plain_registration_on_a_real_photograph(upsample, shot):
    ours = rig_scores(upsample(*shot[:3]).depth, shot.truth)
    plain = rig_scores(splat(shot.depth, shot.rig), shot.truth)
    assert ours["error mm"] < 0.7 * plain["error mm"]
    assert ours["flying %"] < 0.25 * plain["flying %"]


@pytest.mark.parametrize(
    "spoil",
    [np.zeros_like, lambda edges: np.roll(edges, (12, 12), (0, 1))],
    ids=["blank", "shifted"],
)
def test_the_published_edges_do_the_guiding(upsample, shot, monkeypatch, spoil):
    guided, trace = upsample(*shot[:3]), stage.trace_edges
    monkeypatch.setattr(stage, "trace_edges", lambda *arguments: spoil(trace(*arguments)))
    misled = upsample(*shot[:3])
    assert np.array_equal(misled.edges, spoil(guided.edges))
    good, bad = (rig_scores(result.depth, shot.truth) for result in (guided, misled))
    assert bad["bad %"] > 1.2 * good["bad %"]
    assert bad["flying %"] > 1.5 * good["flying %"]


@pytest.mark.parametrize(
    "spoil", [np.zeros_like, lambda color: np.roll(color, 10, 1)], ids=["black", "shifted"]
)
def test_useless_colour_is_no_worse_than_plain_registration(shot, spoil):
    upsample = Upsampler(device="cpu", align=False)  # which would follow a shifted colour image
    ours = rig_scores(upsample(spoil(shot.color), shot.depth, shot.rig).depth, shot.truth)
    assert ours["error mm"] < rig_scores(splat(shot.depth, shot.rig), shot.truth)["error mm"]


def test_paint_does_not_print_and_noise_is_halved(upsample, shot):
    rng, color = np.random.default_rng(0), shot.color[:240, :300]
    inputs = 2 + 0.006 * rng.standard_normal((8, 80, 100))
    inputs[rng.random(inputs.shape) < 0.05] = 0
    results = [upsample(color, depth) for depth in inputs]
    outputs = np.array([result.depth for result in results])
    assert np.nanstd(outputs, axis=0).mean() < 0.003
    assert not any(result.edges.any() for result in results)
    assert np.nanmax(np.abs(upsample(color, np.full((80, 100), 2.0)).depth - 2)) < 1e-5


def test_least_confident_pixels_hold_most_of_the_bad_ones(upsample, shot):
    result = upsample(*shot[:3])
    bad = np.abs(result.depth - shot.truth) > 0.02 * shot.truth
    doubted = result.confidence <= np.percentile(result.confidence[result.depth > 0], 5)
    assert (bad & doubted).sum() > 0.5 * bad.sum()
    strict = Upsampler(device="cpu", min_confidence=0.9)(*shot[:3])
    assert np.array_equal(np.isfinite(strict.depth), result.confidence >= 0.9)


def test_scaling_the_input_scales_the_output(any_upsampler, shot):
    color, depth = shot.color[100:292, 200:456], shot.truth[101:292:4, 201:456:4]
    plain = any_upsampler(color, depth).depth
    for scale in (1000, 1 / 37):
        scaled = any_upsampler(color, depth * np.float32(scale)).depth / scale
        # Rounding may tip one of the surface model's features, and so a mix of planes.
        rtol = 1e-2 if any_upsampler.settings.sensor == "tof" else 1e-3
        assert np.isclose(scaled, plain, rtol=rtol, equal_nan=True).mean() > 0.995
        assert np.isclose(scaled, plain, rtol=1e-3, equal_nan=True).mean() > 0.97


@pytest.mark.filterwarnings("ignore::edgesr_ros.InputWarning")
@given(
    size=st.tuples(st.integers(1, 40), st.integers(1, 40)),
    depth=arrays(
        np.float32,
        st.tuples(st.integers(3, 14), st.integers(3, 14)),
        elements=st.floats(width=32) | st.floats(0.5, 4, width=32),
    ),
    with_rig=st.booleans(),
)
def test_any_numbers_give_a_sound_result(any_upsampler, size, depth, with_rig):
    color = np.random.default_rng(0).integers(0, 256, (*size, 3), np.uint8)
    cameras = (Camera(w, h, [w, 0, w / 2, 0, h, h / 2, 0, 0, 1]) for h, w in (size, depth.shape))
    pose = np.eye(4) + np.eye(4, k=3) * 0.05
    result = any_upsampler(color, depth, Rig(*cameras, pose) if with_rig else None)
    known = ~np.isnan(result.depth)
    assert result.depth.shape == result.edges.shape == size and result.depth.dtype == np.float32
    assert (result.depth[known] > 0).all() and np.isfinite(result.depth[known]).all()
    assert set(np.unique(result.edges)) <= {0, 255}
    assert np.array_equal(result.confidence > 0, known) and result.confidence.max() <= 1


@pytest.mark.parametrize("hole", [0, np.nan, np.inf, -np.inf, -1])
def test_all_holes_give_all_holes(any_upsampler, hole):
    result = any_upsampler(COLOR, np.full((12, 16), hole, np.float32))
    assert np.isnan(result.depth).all() and not result.edges.any()


@pytest.mark.parametrize("kind", [np.uint16, np.int32, ">u2", np.float16, np.float64])
def test_without_a_rig_the_unit_is_kept(upsample, kind):
    depth = upsample(COLOR[..., 0], np.asfortranarray(STEP.astype(kind))).depth
    assert depth[:, [0, -1]] == pytest.approx(np.tile([1000, 2000], (48, 1)), rel=1e-5)


def test_with_a_rig_integers_count_the_depth_unit():
    rig = make_rig()
    color, depth = photograph([Panel(2.0)], rig)
    result = Upsampler(depth_unit=1 / 5000)(color, np.rint(depth * 5000).astype(np.uint16), rig)
    assert np.nanmedian(result.depth) == pytest.approx(2, abs=1e-4)


@pytest.mark.parametrize(("limit", "kept"), [("min_depth", 2000), ("max_depth", 1000)])
def test_depth_limits_leave_holes(limit, kept):
    depth = Upsampler(**{limit: 1.5})(COLOR, STEP.astype(np.uint16)).depth
    assert np.nanmin(depth) == pytest.approx(kept) == np.nanmax(depth)


@pytest.mark.parametrize("method", ["fast", "paper"])
@pytest.mark.parametrize("max_gap", [0.6, 1.5, 3])
def test_nothing_is_filled_beyond_max_gap(method, max_gap):
    depth = np.zeros((12, 16))
    depth[:, :4] = 1
    filled = np.isfinite(Upsampler(method=method, max_gap=max_gap)(COLOR, depth).depth)
    last_sample = 3 * 4 + 1.5
    assert not filled[:, int(last_sample + 4 * max_gap) + 1 :].any()
    assert filled[21, int(last_sample + 4 * min(max_gap, 1.5)) - 1]


def test_an_obstacle_nearer_than_min_depth_is_a_hole_not_background():
    depth = np.full((12, 16), 2.0)
    depth[:, 8] = 0.2
    assert np.isnan(Upsampler(min_depth=0.3)(COLOR, depth).depth[:, 33:35]).any(axis=1).mean() > 0.9


def test_much_denser_depth_is_not_extrapolated(upsample):
    depth = np.where(np.arange(640) < 333, 1, 2) * np.random.default_rng(0).normal(
        1, 0.005, (480, 640)
    )
    result = upsample(COLOR[:24, :32], depth).depth
    assert np.nanmax(np.minimum(np.abs(result - 1), np.abs(result / 2 - 1))) < 0.02


def test_a_result_stays_valid_and_inputs_stay_untouched(upsample):
    color, depth = COLOR.copy(), STEP.astype(np.float32)
    depth[0, 0] = 0
    first = upsample(color, depth)
    kept = first.depth.copy()
    assert depth[0, 0] == 0
    color += 9
    upsample(color, depth * 2)
    assert np.array_equal(first.depth, kept, equal_nan=True) and not first.color.any()


@pytest.mark.parametrize(
    ("color", "depth", "rig", "cause"),
    [
        (COLOR.astype(float), STEP, None, "give uint8"),
        (np.zeros((48, 64, 4), np.uint8), STEP, None, "RGB order"),
        (COLOR, np.ones((12, 16, 3)), None, "shape"),
        (COLOR, np.ones((0, 16)), None, "each side"),
        (np.zeros((1, 8193), np.uint8), STEP, None, "8192"),
        (COLOR, np.ones((2, 2)), None, "to 16 is supported"),
        (COLOR, STEP, make_rig(), "calibration is for 480x360"),
    ],
)
def test_bad_images_are_refused(upsample, color, depth, rig, cause):
    with pytest.raises(InputError, match=cause):
        upsample(color, depth, rig)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"method": "slow"}, "fast, paper"),
        ({"max_gap": float("nan")}, "0.5 to 8"),
        ({"threads": 1.5}, "whole number"),
        ({"radial": "false"}, "true or false"),
        ({"max_gapp": 2}, "did you mean max_gap"),
        ({"min_depth": 2, "max_depth": 1}, "leaves nothing"),
        ({"extrinsic": [0, 0, 0, 0, 0, 0, 0]}, "unit qx"),
        ({"extrinsic": "0,05 0 0 0 0 0 1"}, "decimal points"),
    ],
)
def test_bad_settings_are_refused(settings, cause):
    with pytest.raises(InputError, match=cause):
        Upsampler(**settings)


def test_calibration_keywords_take_the_place_of_the_rigs(upsample, tmp_path):
    rig = make_rig(size=(160, 120), roll=0)
    rig = Rig(rig.color, rig.depth, np.eye(4) + 0.05 * np.eye(4, k=3))
    images = photograph([Panel(2.0), Panel(1.0, (200, 60, 50), x=(-0.2, 0.2))], rig)
    keywords = {"extrinsic": "0.05 0 0 0 0 0 1"}
    for name, camera in ("color_info", rig.color), ("depth_info", rig.depth):
        keywords[name] = tmp_path / name
        keywords[name].write_text(
            f"image_width: {camera.width}\nimage_height: {camera.height}\n"
            f"camera_matrix: {{data: {camera.k.ravel().tolist()}}}\n"
            f"distortion_coefficients: {{data: {camera.d.tolist()}}}\n"
        )
    wrong = Rig(rig.color.rectified(), rig.depth.rectified(), np.eye(4))
    for given_rig in wrong, None:
        result = Upsampler(device="cpu", **keywords)(*images, given_rig)
        np.testing.assert_array_equal(result.depth, upsample(*images, rig).depth)


def test_an_impossible_calibration_is_refused_and_an_unlikely_one_warned_of(upsample):
    color = Camera(64, 48, [60, 0, 31.5, 0, 60, 23.5, 0, 0, 1])
    absurd = Camera(16, 12, [15, 0, 7.5, 0, 7.5e6, 5.5, 0, 0, 1])
    with pytest.raises(InputError, match="depth calibration"):
        upsample(COLOR, STEP / 1000, Rig(color, absurd, np.eye(4)))
    with pytest.warns(InputWarning, match="apart"):
        upsample(COLOR, STEP / 1000, Rig(color, color.resized(16, 12), np.eye(4) + np.eye(4, k=3)))


def test_numbers_may_be_given_as_text():
    settings = Upsampler(edge_margin="2", depth_unit="1e-4").settings
    assert (settings.edge_margin, settings.depth_unit) == (2, 0.0001)
