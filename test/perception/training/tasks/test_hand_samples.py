import numpy as np
import pytest
import torch
from torch.nn import functional

from hoi_perception.core.run_length import encode_mask
from hoi_perception.core.skeleton import Joint
from hoi_perception.training.tasks.hand_samples import HandSampler

PALM_JOINTS = [Joint.THUMB_CMC, Joint.INDEX_MCP, Joint.MIDDLE_MCP, Joint.RING_MCP]


def sample_batch(store, batch_size):
    sampler = HandSampler(store, store.frames, {"": 1.0}, [], negative_fraction=0, paste_probability=0.3)
    return sampler.sample_batch(batch_size)


@pytest.fixture
def batch(store):
    return sample_batch(store, 48)


def test_hand_sampler_palm_lies_in_hand_mask(batch):
    palm = batch["joints"][:, PALM_JOINTS].mean(1)
    assert functional.grid_sample(batch["masks"][:, :1], palm[:, None, None], align_corners=False).min() > 0.5


def test_hand_sampler_palm_lies_in_box(batch):
    palm = batch["joints"][:, PALM_JOINTS].mean(1)
    assert ((batch["corners"][:, 0] < palm) & (palm < batch["corners"][:, 1])).all()


@pytest.fixture
def green_screen_crops(create_store, write_labeled_image):
    torch.manual_seed(0)
    image = np.full((400, 400, 3), (0, 255, 0), np.uint8)
    image[180:220, 180:220] = 128
    hand = {"side": "left", "box": [180, 180, 220, 220], "state": "free"}
    store = create_store(write_labeled_image(image, hands=[hand], screen_mask=encode_mask(image[..., 0] == 0)))
    return sample_batch(store, 8)["teacher_input"]


def test_hand_sampler_green_screen_is_replaced(green_screen_crops):
    blue, green, red = green_screen_crops.unbind(3)
    assert ((green > 254) & (blue < 1) & (red < 1)).float().mean() < 0.001


def test_hand_sampler_green_screen_keeps_hand_pixels(green_screen_crops):
    assert green_screen_crops[:, 78:82, 78:82].median() == 128


def test_hand_sampler_green_screen_gets_new_background_each_time(green_screen_crops):
    first, second = green_screen_crops[:2, 5:20, 70:90]
    assert (first != second).float().mean() > 0.95
