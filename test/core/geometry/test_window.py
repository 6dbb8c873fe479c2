import numpy as np
from analytic import Panel, photograph
from hypothesis import given
from hypothesis import strategies as st

from edgesr_ros import Camera, Rig, Upsampler
from edgesr_ros.core.geometry.projection import project_samples
from edgesr_ros.core.geometry.window import window_in_view
from edgesr_ros.core.methods import fast
from edgesr_ros.lab.simulation.tof import rigid_transform

COLOR = Camera(320, 240, [500, 0, 159.5, 0, 500, 119.5, 0, 0, 1])
WIDE = Camera(300, 200, [150, 0, 149.5, 0, 150, 99.5, 0, 0, 1])


@given(st.floats(-15, 15), st.floats(-180, 180), st.floats(0.2, 5), st.integers(0, 99))
def test_it_holds_every_visible_sample(pan, roll, distance, seed):
    depth = np.random.default_rng(seed).choice([np.nan, distance, 5], WIDE.shape).astype("f4")
    visible = project_samples(depth, Rig(COLOR, WIDE, rigid_transform((0, pan, roll), (0.1, 0, 0))))
    window = window_in_view(visible, 32)
    assert np.sum(visible.z[window] > 0) == np.sum(visible.z > 0)
    assert all(part.start % 32 == 0 for part in window) and visible.z[window].size < depth.size


def test_it_keeps_to_the_view_however_little_is_measured():
    wall, speck = np.full((2, *WIDE.shape), 2, np.float32)
    speck[:98] = speck[102:] = speck[:, :148] = speck[:, 152:] = np.nan
    views = (project_samples(z, Rig(COLOR, WIDE, np.eye(4))) for z in (wall, speck, np.nan * wall))
    assert [window_in_view(view, 32) for view in views] == 3 * [np.s_[32:160, 64:224]]


def test_the_depth_is_that_of_the_whole_sensor(monkeypatch):
    rig = Rig(COLOR, WIDE, rigid_transform((0, 0, 0), (0.02, 0, 0)))
    color, depth = photograph([Panel(2.0), Panel(1.0, (210, 70, 40), x=(-0.1, 0.1))], rig)
    depth *= np.random.default_rng(0).normal(1, 0.003, depth.shape)
    within = Upsampler()(color, depth, rig).depth
    monkeypatch.setattr(fast, "window_in_view", lambda *_: np.s_[:, :])
    whole = Upsampler()(color, depth, rig).depth
    assert np.isclose(within, whole, rtol=0.002, equal_nan=True).mean() > 0.995
