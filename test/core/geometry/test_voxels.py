import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgesr_ros import Camera, InputError
from edgesr_ros.core.geometry.cloud import points_of
from edgesr_ros.core.geometry.voxels import candidates_of, thinned


def test_points_need_a_depth_of_the_cameras_size():
    with pytest.raises(InputError, match="differ in size"):
        points_of(np.ones((9, 9), np.float32), Camera(4, 4, np.eye(3)))


@given(st.integers(0, 99), st.integers(1, 70), st.sampled_from([0, 0.01, 0.05, 0.5]), st.booleans())
def test_the_candidates_thin_to_what_all_points_would(seed, width, size, is_flat):
    rng, camera = np.random.default_rng(seed), Camera(width, 30, [200, 1, 20, 0, 190, 15, 0, 0, 1])
    depth = np.ones(camera.shape) if is_flat else rng.uniform(1, 1.02, camera.shape).cumprod(1)
    depth = np.where(rng.random(camera.shape) < 0.1, np.nan, depth).astype(np.float32)
    clouds = candidates_of(depth, camera, size), points_of(depth, camera).reshape(-1, 3)
    np.testing.assert_array_equal(*(np.unique(thinned((x,), size), axis=0) for x in clouds))
