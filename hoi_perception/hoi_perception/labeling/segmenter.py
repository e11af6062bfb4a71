"""Masks from box prompts, by SAM 2.1."""

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
import torch
from transformers import Sam2Config, Sam2Model, logging

from hoi_perception.core.array_types import Array, Box, Image
from hoi_perception.core.run_length import decode_rle, encode_mask
from hoi_perception.io.labels import LabeledFrame, LabeledHand
from hoi_perception.training.device import create_autocast, select_device

MODEL_NAME = "facebook/sam2.1-hiera-tiny"
INPUT_SIZE_PX = 512  # half of the size that it was trained at, which is too slow on a CPU
BACKBONE_STRIDES = (4, 8, 16)
# The ImageNet statistics that SAM was trained with, for values from 0 to 255
MEAN_RGB = (123.7, 116.3, 103.5)
STD_RGB = (58.4, 57.1, 57.4)
MAX_OBJECT_FRACTION_ON_HAND = 0.5


class _ScoredMask(NamedTuple):
    pixels: Array  # (height, width) bool
    score: float  # SAM's predicted IoU


class Segmenter:
    def __init__(self) -> None:
        logging.set_verbosity_error()  # it warns that the published checkpoint also holds a video model
        config = Sam2Config.from_pretrained(MODEL_NAME)
        config.prompt_encoder_config.image_size = INPUT_SIZE_PX
        config.vision_config.backbone_feature_sizes = [[INPUT_SIZE_PX // stride] * 2 for stride in BACKBONE_STRIDES]
        self._device = select_device()
        self._model = Sam2Model.from_pretrained(MODEL_NAME, config=config).to(self._device).eval()

    def add_missing_masks(self, image: Image, frame: LabeledFrame) -> LabeledFrame:
        """Return `frame` with a mask for each hand box and object box that has none."""
        hands = (*frame.hands, *frame.other_hands)
        boxes = [hand.box for hand in hands if not hand.hand_mask]
        boxes += [hand.object_box for hand in hands if hand.object_box and not hand.object_mask]
        if not boxes:
            return frame
        masks = dict(zip(boxes, self._predict_masks(image, boxes), strict=True))
        return replace(
            frame,
            hands=tuple(_assign_masks(hand, masks) for hand in frame.hands),
            other_hands=tuple(_assign_masks(hand, masks) for hand in frame.other_hands),
        )

    def _predict_masks(self, image: Image, boxes: list[Box]) -> list[_ScoredMask]:
        """Return one full-frame mask for each box, clipped to that box."""
        height, width = image.shape[:2]
        prompts = torch.tensor(np.array(boxes) * INPUT_SIZE_PX / (width, height, width, height), dtype=torch.float32)
        with torch.no_grad(), create_autocast(self._device):
            outputs = self._model(
                pixel_values=_preprocess_image(image).to(self._device),
                input_boxes=prompts[None].to(self._device),
                multimask_output=False,
            )
        masks = []
        for box, logits, score in zip(boxes, outputs.pred_masks[0, :, 0], outputs.iou_scores[0, :, 0], strict=True):
            x1, y1, x2, y2 = np.rint(box).clip(0).astype(int)
            pixels = np.zeros((height, width), bool)
            pixels[y1:y2, x1:x2] = cv2.resize(logits.float().cpu().numpy(), (width, height))[y1:y2, x1:x2] > 0
            masks.append(_ScoredMask(pixels, round(float(score), 3)))
        return masks


def _preprocess_image(image: Image) -> torch.Tensor:
    """Return a BGR image as a normalized (1, 3, INPUT_SIZE_PX, INPUT_SIZE_PX) RGB tensor."""
    resized = cv2.resize(image, (INPUT_SIZE_PX, INPUT_SIZE_PX), interpolation=cv2.INTER_AREA)
    normalized = (resized[..., ::-1] - MEAN_RGB) / STD_RGB
    return torch.tensor(normalized, dtype=torch.float32).permute(2, 0, 1)[None]


def _assign_masks(hand: LabeledHand, masks: dict[Box, _ScoredMask]) -> LabeledHand:
    if not hand.hand_mask:
        mask = masks[hand.box]
        hand = replace(hand, hand_mask=encode_mask(mask.pixels), hand_mask_score=mask.score)
    if hand.object_box and not hand.object_mask:
        mask = masks[hand.object_box]
        score = 0.0 if _is_mostly_on_hand(mask.pixels, hand) else mask.score
        hand = replace(hand, object_mask=encode_mask(mask.pixels), object_mask_score=score)
    return hand


def _is_mostly_on_hand(object_pixels: Array, hand: LabeledHand) -> bool:
    """Given the box of a thin or small object, SAM often segments the fingers around it."""
    if not hand.hand_mask:
        return False
    overlap = (object_pixels & decode_rle(hand.hand_mask)).sum()
    return bool(overlap >= MAX_OBJECT_FRACTION_ON_HAND * object_pixels.sum())
