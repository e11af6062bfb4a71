import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from hoi_perception.core.rotations import rotation_to_quaternion_xyzw


@pytest.mark.parametrize("seed", range(10))
def test_rotation_to_quaternion_random_rotation_matches_scipy(seed):
    rotation = Rotation.from_quat(np.random.default_rng(seed).normal(size=4))
    assert (Rotation.from_quat(rotation_to_quaternion_xyzw(rotation.as_matrix())) * rotation.inv()).magnitude() < 1e-6
