import cv2
import numpy as np
import pytest
import torch

from hoi_perception.core.run_length import encode_mask
from hoi_perception.errors import InputError
from hoi_perception.training.data.frame_store import HAND_BITS, MAX_SIDE_PX


def make_noise(height, width):
    return np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)


def test_sample_pixels_inside_frame_matches_opencv(create_store, write_labeled_image):
    image = make_noise(40, 60)
    points = np.random.default_rng(1).integers(4, (59 * 4, 39 * 4), (1, 9, 9, 2)).astype(np.float32) / 4
    sampled, _, _ = create_store(write_labeled_image(image)).sample_pixels(torch.tensor([0]), torch.from_numpy(points))
    expected = cv2.remap(image.astype(np.float32), points[0] - 0.5, None, cv2.INTER_LINEAR)
    np.testing.assert_allclose(sampled[0].permute(1, 2, 0), expected, atol=0.01)


@pytest.mark.parametrize("point", [(-1.0, 5.0), (5.0, -1.0), (60.5, 5.0), (5.0, 4000.0)])
def test_sample_pixels_outside_frame_is_black(create_store, write_labeled_image, point):
    store = create_store(write_labeled_image(np.full((40, 60, 3), 200, np.uint8)))
    sampled, _, is_inside = store.sample_pixels(torch.tensor([0]), torch.tensor([[[point]]]))
    assert (sampled.max(), is_inside.item()) == (0, False)


def test_frame_store_large_frame_scales_box_and_mask_alike(create_store, write_labeled_image):
    mask = np.zeros((400, 2 * MAX_SIDE_PX), bool)
    mask[100:200, 1000:1200] = True
    hand = {"side": "left", "box": [1000, 100, 1200, 200], "state": "free", "hand_mask": encode_mask(mask)}
    store = create_store(write_labeled_image(make_noise(*mask.shape), hands=[hand]))
    _, bits, _ = store.sample_pixels(torch.tensor([0]), torch.tensor([[[(499.0, 75.0), (501.0, 75.0)]]]))
    assert store.frames[0].hands[0].label.box == (500, 50, 600, 100)
    assert bits.flatten().tolist() == [0, HAND_BITS[0]]


def test_frame_store_label_past_last_frame_raises(create_store, write_labeled_image):
    with pytest.raises(InputError, match="frame 3 is labeled, but the file has no such frame"):
        create_store(write_labeled_image(make_noise(40, 60), frame=3))
