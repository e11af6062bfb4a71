"""SE(3) operations on 4x4 homogeneous matrices, and their Jacobians.

A pose increment is a 6-vector (rotation vector in radians, translation in meters) in the transform's source frame.

An operation of SciPy's RigidTransform costs 10 to 100 times a matrix product, which makes the cube tracker too slow.
The estimators therefore use plain matrices, and the message conversions use RigidTransform.
"""

import cv2
import numpy as np

from hoi_perception.core.array_types import Array

POSE_DIMENSION = 6


def build_transform(rotation: Array, translation: Array) -> Array:
    """Return the (4, 4) transform with a (3, 3) rotation matrix and a (3,) translation."""
    transform = np.eye(4)
    transform[:3, :3] = rotation
    transform[:3, 3] = translation
    return transform


def vector_to_transform(vector: Array) -> Array:
    """Convert a pose increment to a transform. The translation is copied, so this is not the SE(3) exponential."""
    rotation, _ = cv2.Rodrigues(np.array(vector[:3], float))
    return build_transform(rotation, vector[3:])


def transform_to_vector(transform: Array) -> Array:
    rotation_vector, _ = cv2.Rodrigues(np.ascontiguousarray(transform[:3, :3]))
    return np.concatenate([rotation_vector.ravel(), transform[:3, 3]])


def invert_transform(transform: Array) -> Array:
    rotation = transform[:3, :3]
    return build_transform(rotation.T, -transform[:3, 3] @ rotation)


def get_camera_position(cube_in_camera: Array) -> Array:
    """Return the camera's (3,) position in the cube frame."""
    return invert_transform(cube_in_camera)[:3, 3]


def compute_relative_pose(start: Array, end: Array) -> Array:
    """Return the increment for which `start @ vector_to_transform(increment)` equals `end`."""
    return transform_to_vector(invert_transform(start) @ end)


def transform_points(transform: Array, points: Array) -> Array:
    return np.asarray(points @ transform[:3, :3].T + transform[:3, 3])


def build_skew_matrix(vectors: Array) -> Array:
    """Return (..., 3, 3) matrices such that `build_skew_matrix(a) @ b` is the cross product of a and b."""
    matrices = np.zeros((*vectors.shape, 3))
    matrices[..., [2, 0, 1], [1, 2, 0]] = vectors
    matrices[..., [1, 2, 0], [2, 0, 1]] = -vectors
    return matrices


def compute_adjoint(transform: Array) -> Array:
    """Return the (6, 6) matrix that maps a pose increment from the source frame of `transform` to its target frame."""
    rotation = transform[:3, :3]
    adjoint = np.zeros((POSE_DIMENSION, POSE_DIMENSION))
    adjoint[:3, :3] = rotation
    adjoint[3:, 3:] = rotation
    adjoint[3:, :3] = build_skew_matrix(transform[:3, 3]) @ rotation
    return adjoint


def project_to_normalized(points: Array) -> Array:
    """Project (..., 3) points in the optical frame to (..., 2) normalized image coordinates (x/z, y/z)."""
    return np.asarray(points[..., :2] / points[..., 2:])


def compute_projection_jacobian(points: Array) -> Array:
    """Return the (..., 2, 3) Jacobian of project_to_normalized at (..., 3) points."""
    inverse_depths = 1 / points[..., 2]
    jacobian = np.zeros((*points.shape[:-1], 2, 3))
    jacobian[..., 0, 0] = inverse_depths
    jacobian[..., 1, 1] = inverse_depths
    jacobian[..., 2] = -points[..., :2] / points[..., 2:] ** 2
    return jacobian
