import cv2
import numpy as np
import pytest

from hoi_perception.hands import Crop
from hoi_perception.pipeline.crop import (
    CROP_SIZE_PX,
    crop_to_offsets,
    extract_crop,
    offsets_to_crop,
    offsets_to_pixels,
    response_to_mask,
)

all_radii = pytest.mark.parametrize("radius", [1.6, 2.0])
OUTSIDE_CROP = Crop(center_x=-500, center_y=50, hand_size=100, mirrored=False)


def make_random_crop(rng):
    center_x, center_y = rng.uniform(300, 700, 2)
    return Crop(center_x=center_x, center_y=center_y, hand_size=rng.uniform(60, 600), mirrored=bool(rng.integers(2)))


@all_radii
def test_offsets_to_crop_inverts_crop_to_offsets(radius):
    coordinates = np.linspace(-1.2, 1.2, 99)
    np.testing.assert_allclose(offsets_to_crop(crop_to_offsets(coordinates, radius), radius), coordinates, atol=1e-4)


@all_radii
@pytest.mark.parametrize("seed", range(20))
def test_extract_crop_dot_maps_back_to_its_frame_position(seed, radius):
    rng = np.random.default_rng(seed)
    crop = make_random_crop(rng)
    image = np.zeros((1001, 1003, 3), np.uint8)
    dot = np.rint(offsets_to_pixels(crop, rng.uniform(-0.4, 0.4, 2))).astype(int)
    cv2.circle(image, dot.tolist(), round(crop.hand_size / 25), (255, 255, 255), cv2.FILLED)
    moments = cv2.moments(extract_crop(image, crop, radius)[..., 0])
    centroid = (np.array([moments["m10"], moments["m01"]]) / moments["m00"] + 0.5) / CROP_SIZE_PX * 2 - 1
    np.testing.assert_allclose(
        offsets_to_pixels(crop, crop_to_offsets(centroid, radius)), dot + 0.5, atol=0.005 * crop.hand_size
    )


@all_radii
@pytest.mark.parametrize("seed", range(10))
def test_response_to_mask_cropped_disk_matches_original(seed, radius):
    rng = np.random.default_rng(seed)
    crop = make_random_crop(rng)
    image = np.zeros((720, 1000, 3), np.uint8)
    center = offsets_to_pixels(crop, rng.uniform(-0.3, 0.3, 2)).astype(int)
    cv2.circle(image, center.tolist(), int(0.6 * crop.hand_size), (255, 255, 255), cv2.FILLED)
    response = cv2.resize(extract_crop(image, crop, radius)[..., 0], (40, 40), interpolation=cv2.INTER_AREA)
    actual = response_to_mask(crop, response, image.shape, radius).full_frame(720, 1000)
    expected = image[..., 0] > 0
    assert (actual & expected).sum() / (actual | expected).sum() > 0.96


def test_extract_crop_outside_frame_is_black():
    assert not extract_crop(np.full((99, 99, 3), 255, np.uint8), OUTSIDE_CROP).any()


def test_response_to_mask_outside_frame_returns_none():
    assert response_to_mask(OUTSIDE_CROP, np.full((40, 40), 255, np.uint8), (99, 99)) is None


def test_response_to_mask_empty_response_returns_none():
    crop = Crop(center_x=50, center_y=50, hand_size=20, mirrored=False)
    assert response_to_mask(crop, np.zeros((40, 40), np.uint8), (99, 99)) is None
