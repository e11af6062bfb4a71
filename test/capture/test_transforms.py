import numpy as np
import pytest
from scipy.spatial.transform import RigidTransform, Rotation

from hoi_capture import transforms


@pytest.fixture(params=range(5))
def rng(request):
    return np.random.default_rng(request.param)


def create_random_transform(rng):
    return RigidTransform.from_components(rng.normal(size=3), Rotation.random(rng=rng))


def test_vector_to_transform_random_vector_matches_scipy(rng):
    vector = rng.normal(size=6)
    expected = RigidTransform.from_components(vector[3:], Rotation.from_rotvec(vector[:3]))
    np.testing.assert_allclose(transforms.vector_to_transform(vector), expected.as_matrix(), atol=1e-12)


def test_invert_transform_random_transform_matches_scipy(rng):
    transform = create_random_transform(rng)
    inverse = transforms.invert_transform(transform.as_matrix())
    np.testing.assert_allclose(inverse, transform.inv().as_matrix(), atol=1e-12)


def test_compute_relative_pose_applied_to_start_gives_end(rng):
    start = create_random_transform(rng).as_matrix()
    end = create_random_transform(rng).as_matrix()
    increment = transforms.compute_relative_pose(start, end)
    np.testing.assert_allclose(start @ transforms.vector_to_transform(increment), end, atol=1e-9)


def test_compute_adjoint_random_twist_matches_conjugation(rng):
    transform = create_random_transform(rng)
    twist = rng.normal(0, 0.1, 6)
    expected = (transform * RigidTransform.from_exp_coords(twist) * transform.inv()).as_exp_coords()
    np.testing.assert_allclose(transforms.compute_adjoint(transform.as_matrix()) @ twist, expected, atol=1e-9)


def test_compute_projection_jacobian_random_point_matches_finite_differences(rng):
    point = rng.uniform(0.5, 2, 3)
    step = 1e-7
    differences = transforms.project_to_normalized(point + step * np.eye(3)) - transforms.project_to_normalized(point)
    np.testing.assert_allclose(transforms.compute_projection_jacobian(point), differences.T / step, atol=1e-5)
