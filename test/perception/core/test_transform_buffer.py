import numpy as np
import pytest
from scipy.spatial.transform import RigidTransform, Rotation

from hoi_perception.core.transform_buffer import RigidPose, TransformBuffer, TransformUnavailableError

MS = 1_000_000


def create_translation(x_m):
    return RigidPose((x_m, 0, 0), (0, 0, 0, 1))


@pytest.fixture
def buffer():
    buffer = TransformBuffer(history_ns=3000 * MS)
    for time_ms, x_m in ((5100, 1), (5000, 0), (6000, 9)):
        buffer.add_pose("odom", "/eye", time_ms * MS, create_translation(x_m))
    return buffer


@pytest.mark.parametrize("seed", range(5))
def test_lookup_transform_across_branches_composes_links(seed):
    rng = np.random.default_rng(seed)
    buffer = TransformBuffer()
    transforms = {}
    for parent, child in (("map", "table"), ("map", "head"), ("head", "eye")):
        rotation = Rotation.from_quat(rng.normal(size=4))
        position_m = rng.normal(size=3)
        transforms[child] = RigidTransform.from_components(position_m, rotation)
        buffer.add_pose(parent, child, None, RigidPose(position_m, rotation.as_quat()))
    expected = transforms["table"].inv() * transforms["head"] * transforms["eye"]
    np.testing.assert_allclose(buffer.lookup_transform("table", "eye", 0), expected.as_matrix(), atol=1e-12)


def test_lookup_transform_between_samples_interpolates(buffer):
    assert buffer.lookup_transform("odom", "eye", 5025 * MS)[0, 3] == pytest.approx(0.25)


def test_lookup_transform_opposite_quaternion_signs_takes_short_arc():
    buffer = TransformBuffer()
    buffer.add_pose("odom", "eye", 0, create_translation(0))
    buffer.add_pose("odom", "eye", 2, RigidPose((0, 0, 0), -Rotation.from_rotvec((0, 0, 0.2)).as_quat()))
    np.testing.assert_allclose(
        Rotation.from_matrix(buffer.lookup_transform("odom", "eye", 1)[:3, :3]).as_rotvec(), (0, 0, 0.1)
    )


@pytest.mark.parametrize("time_ms", [4900, 5500, 6100], ids=["before", "gap", "after"])
def test_lookup_transform_without_near_sample_raises(buffer, time_ms):
    with pytest.raises(TransformUnavailableError, match="no pose of 'eye' in 'odom'"):
        buffer.lookup_transform("odom", "eye", time_ms * MS)


def test_lookup_transform_unknown_frame_lists_known_frames(buffer):
    with pytest.raises(TransformUnavailableError, match="known frames are: eye, odom"):
        buffer.lookup_transform("map", "eye", 5000 * MS)


@pytest.mark.parametrize("pose", [RigidPose((np.nan, 0, 0), (0, 0, 0, 1)), RigidPose((5, 0, 0), (0, 0, 0, 0))])
def test_add_pose_invalid_pose_is_ignored(buffer, pose):
    buffer.add_pose("odom", "eye", 5050 * MS, pose)
    assert buffer.lookup_transform("odom", "eye", 5050 * MS)[0, 3] == pytest.approx(0.5)


def test_add_pose_fallback_for_known_link_is_ignored(buffer):
    buffer.add_pose("odom", "eye", 5050 * MS, create_translation(7), is_fallback=True)
    assert buffer.lookup_transform("odom", "eye", 5050 * MS)[0, 3] == pytest.approx(0.5)


def test_add_pose_after_clock_reset_is_used(buffer):
    buffer.add_pose("odom", "eye", 100 * MS, create_translation(7))
    assert buffer.lookup_transform("odom", "eye", 100 * MS)[0, 3] == 7
