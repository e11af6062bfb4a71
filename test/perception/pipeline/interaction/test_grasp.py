import pytest

from hoi_perception.errors import WeightsError
from hoi_perception.pipeline import Pipeline, Settings
from support.results import FREE_FRAME, HOLDING_FRAME, detect_hands


def test_grasp_free_hand_has_no_object(pipeline, sample):
    (hand,) = detect_hands(pipeline, sample[FREE_FRAME].image)
    assert not hand.interacting
    assert hand.object_box is None


def test_grasp_holding_hand_masks_bottle(pipeline, sample):
    image = sample[HOLDING_FRAME].image
    (hand,) = detect_hands(pipeline, image)
    expected = image[..., 1] > 1.5 * image[..., 2]  # the bottle is green
    actual = hand.object_mask.full_frame(*expected.shape)
    assert hand.interacting
    assert (actual & expected).sum() / (actual | expected).sum() > 0.5


def test_grasp_accurate_model_without_weights_names_remedy():
    with pytest.raises(WeightsError, match=r"has no accurate\.onnx; train it"):
        Pipeline(Settings(model="accurate"))
