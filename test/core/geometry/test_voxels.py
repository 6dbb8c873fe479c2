import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from edgesr_ros import Camera
from edgesr_ros.core.geometry.cloud import points_of
from edgesr_ros.core.geometry.voxels import candidates_of, thinned


@given(st.integers(0, 99), st.integers(1, 70), st.sampled_from([0, 0.01, 0.05, 0.5]), st.booleans())
def test_the_candidates_thin_to_what_all_points_would(seed, width, size, is_flat):
    rng, camera = np.random.default_rng(seed), Camera(width, 30, [200, 1, 20, 0, 190, 15, 0, 0, 1])
    depth = np.ones(camera.shape) if is_flat else rng.uniform(1, 1.02, camera.shape).cumprod(1)
    depth = np.where(rng.random(camera.shape) < 0.1, np.nan, depth).astype(np.float32)
    clouds = candidates_of(depth, camera, size), points_of(depth, camera).reshape(-1, 3)
    np.testing.assert_array_equal(*(np.unique(thinned((x,), size), axis=0) for x in clouds))
