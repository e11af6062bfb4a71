import numpy as np
import pytest
import torch

from hoi_perception.pipeline.localiser import HEATMAP_STRIDE
from hoi_perception.training.networks.localiser import FIXED_CAMERA_CLASS
from hoi_perception.training.tasks import localiser_samples
from hoi_perception.training.tasks.localiser_samples import LocaliserSampler

HAND = {"side": "left", "box": [130, 100, 190, 160], "state": "free"}


@pytest.fixture
def sample_batch(create_store, write_labeled_image):
    def sample(image, **label):
        torch.manual_seed(0)
        store = create_store(write_labeled_image(image, **label))
        return LocaliserSampler(store, store.frames, {"": 1.0}, 288).sample_batch(40)

    return sample


def test_localiser_sampler_heatmap_peak_lies_on_hand(sample_batch):
    image = np.zeros((240, 320, 3), np.uint8)
    image[100:160, 130:190] = 255
    batch = sample_batch(image, hands=[HAND])
    cell_centers = batch["teacher_input"][
        :, HEATMAP_STRIDE // 2 :: HEATMAP_STRIDE, HEATMAP_STRIDE // 2 :: HEATMAP_STRIDE
    ]
    assert cell_centers[batch["heatmap"] == 1].min() > 250


def test_localiser_sampler_viewpoint_turns_sample_upright(sample_batch, monkeypatch):
    monkeypatch.setattr(localiser_samples, "QUARTER_TURN_PROBABILITY", 0.8)
    brighter_downwards = np.broadcast_to(np.arange(240, dtype=np.uint8)[:, None, None], (240, 320, 3)).copy()
    batch = sample_batch(brighter_downwards, hands=[HAND])
    centers = batch["teacher_input"][:, 70:90, 118:138, 0].numpy()
    upright = np.array(
        [np.rot90(image, turns) for image, turns in zip(centers, batch["viewpoint"].tolist(), strict=True)]
    )
    assert set(batch["viewpoint"].tolist()) == {0, 1, 2, 3}
    assert (np.median(np.diff(upright, axis=1), (1, 2)) > 0.2)[batch["viewpoint_weight"].numpy() > 0].all()


@pytest.mark.parametrize(
    ("label", "expected"),
    [({"hands": [HAND]}, 0), ({"other_hands": [HAND]}, 1), ({"hands": [HAND], "first_person": False}, 1)],
)
def test_localiser_sampler_other_target_marks_non_wearers(sample_batch, label, expected):
    batch = sample_batch(np.zeros((240, 320, 3), np.uint8), **label)
    assert batch["other"][batch["other_weight"] > 0].unique().tolist() == [expected]


def test_localiser_sampler_third_person_frame_is_fixed_camera(sample_batch):
    batch = sample_batch(np.zeros((240, 320, 3), np.uint8), hands=[HAND], first_person=False)
    assert batch["viewpoint"].unique().tolist() == [FIXED_CAMERA_CLASS]
