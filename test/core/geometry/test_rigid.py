import numpy as np
import pytest

from edgesr_ros.core.geometry.rigid import TWIST, Gaussian, as_matrix, flow_jacobian, gauss_newton


@pytest.mark.parametrize("seed", range(3))
def test_the_solver_finds_a_motion_from_its_flow_among_outliers(seed):
    rng = np.random.default_rng(seed)
    (x, y), w = rng.uniform(-0.5, 0.5, (2, 200)), rng.uniform(0.3, 2, 200)
    points, true = np.array([x, y, np.ones(200), w]), rng.normal(0, 0.02, TWIST)

    def image(twist):
        moved = as_matrix(twist) @ points
        return (moved[:2] / moved[2]).ravel()

    seen = image(true) + 0.2 * (rng.random(400) < 0.1)
    jacobian = np.hstack([np.array(part) for part in flow_jacobian(x, y, w)]).T

    def linearise(twist, n):
        residuals = seen - image(twist)
        weights = 1 / (0.25**n * 1e-3 + residuals**2)
        return Gaussian.of_measurements(jacobian, jacobian @ twist + residuals, weights)

    prior = Gaussian.around_zero(np.ones(TWIST))
    assert gauss_newton(linearise, np.zeros(TWIST), prior, 8)[0] == pytest.approx(true, abs=1e-4)
