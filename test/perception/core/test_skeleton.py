import numpy as np
import pytest

from hoi_perception.core.skeleton import Joint, compute_palm_axes
from hoi_perception.synthetic.hand_mesh import create_joints_mm


@pytest.mark.parametrize("left", [False, True])
def test_compute_palm_axes_either_side_is_right_handed_with_documented_directions(left):
    joints = create_joints_mm(0) * (-1 if left else 1, 1, 1)
    axes = compute_palm_axes(joints, left)
    x, y, z = (joints @ axes).T
    assert np.linalg.det(axes) == pytest.approx(1)
    assert z[Joint.MIDDLE_TIP] > 150
    assert x[Joint.MIDDLE_TIP] > 10
    assert (y[Joint.THUMB_TIP] > y[Joint.LITTLE_TIP]) != left
