import re
from dataclasses import replace
from xml.etree import ElementTree

import cv2
import numpy as np
import pytest

from hoi_perception.core.camera_model import create_pinhole_camera
from hoi_perception.errors import InputError
from hoi_perception.hands import Frame
from hoi_perception.jobs.hand_size import MIN_SAMPLE_COUNT, measure_hand_length
from hoi_perception.settings import Settings
from support.cli import REPOSITORY_ROOT
from support.hand_views import HAND_LENGTH_M, add_sensor_noise, create_hand_pose, render_hand

SIZE = (480, 640)
CAMERA = create_pinhole_camera(480, *SIZE)
HAND_DEPTH_M = 0.5
SETTINGS = Settings(hand_length_m=0.15)


def render_sheet():
    """Rasterize the printable sheet at 1 px per mm."""
    sheet = np.full((259, 190, 3), 255, np.uint8)
    for path in ElementTree.parse(REPOSITORY_ROOT / "docs/hand-size-sheet.svg").findall("{*}path"):
        left, top, scale = (int(float(number)) for number in re.findall(r"[\d.]+", path.get("transform")))
        for x, y in np.array(re.findall(r"M(\d),(\d)", path.get("d")), int) * scale + (left, top):
            sheet[y : y + scale, x : x + scale] = 0
    return sheet


@pytest.fixture(scope="module")
def hand_image():
    return render_hand(create_hand_pose((0.13, 0.15, HAND_DEPTH_M), (0, 0, 0)), 0, CAMERA, SIZE)


def create_frames(image, **fields):
    images = add_sensor_noise(image, MIN_SAMPLE_COUNT + 2)
    return [Frame(index, index / 30, noisy, CAMERA, **fields) for index, noisy in enumerate(images)]


def test_measure_hand_length_sheet_gives_true_length(hand_image):
    px_per_mm = CAMERA.focal_px / (1000 * HAND_DEPTH_M + 12)
    sheet = cv2.resize(render_sheet(), None, fx=px_per_mm, fy=px_per_mm, interpolation=cv2.INTER_AREA)
    image = hand_image.copy()
    image[100 : 100 + sheet.shape[0], 110 : 110 + sheet.shape[1]] = sheet
    assert measure_hand_length(create_frames(image), SETTINGS).length_m == pytest.approx(HAND_LENGTH_M, rel=0.1)


def test_measure_hand_length_depth_gives_true_length(hand_image):
    frames = create_frames(hand_image, depth=np.full(SIZE, HAND_DEPTH_M - 0.01))
    assert measure_hand_length(frames, SETTINGS).length_m == pytest.approx(HAND_LENGTH_M, rel=0.1)


def test_measure_hand_length_without_metric_reference_raises(hand_image):
    with pytest.raises(InputError, match="beside the printed sheet"):
        measure_hand_length(create_frames(hand_image)[:2], SETTINGS)


def test_measure_hand_length_without_calibration_raises(hand_image):
    with pytest.raises(InputError, match="--camera or --fov"):
        measure_hand_length([replace(create_frames(hand_image)[0], camera=None)], SETTINGS)
