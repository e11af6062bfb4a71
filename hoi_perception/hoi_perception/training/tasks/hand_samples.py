"""Augmented training crops for the hand networks, with their targets."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from hoi_perception.core.array_types import Box
from hoi_perception.core.run_length import Rle
from hoi_perception.core.skeleton import JOINT_COUNT, Joint
from hoi_perception.errors import InputError
from hoi_perception.hands import GRASP_TYPES
from hoi_perception.io.labels import MIN_MASK_SCORE, VISIBILITY_VISIBLE, LabeledHand
from hoi_perception.pipeline.crop import CROP_SIZE_PX, crop_to_offsets
from hoi_perception.training.data import augmentation, geometry
from hoi_perception.training.data.augmentation import expand_to_images
from hoi_perception.training.data.backgrounds import BackgroundSampler
from hoi_perception.training.data.frame_store import (
    HAND_BITS,
    OBJECT_BITS,
    SCREEN_BIT,
    FrameStore,
    StoredFrame,
    StoredHand,
)
from hoi_perception.training.data.hand_weights import compute_hand_weights
from hoi_perception.training.data.sampling import BatchRandom, WeightedSampler
from hoi_perception.training.tasks.base import Tensors

MASK_PX = CROP_SIZE_PX // 2
UNTRUSTED_MASK_WEIGHT = 0.4
WRONG_SIDE_PROBABILITY = 0.12  # crops mirrored the wrong way, which teach the network to correct the side
RELEASE_PROBABILITY = 0.12  # of a pasted hand, to be pasted without its object: a curled hand may be empty
FRAME_EDGE_PROBABILITY = 0.12  # in footage, free hands are often cut by the frame's edge, which would be a shortcut
OCCLUSION_PROBABILITY = 0.15
RECOLOR_PROBABILITY = 0.3
MAX_JOINT_COORDINATE = 0.95


def _get_mask_weight(mask: Rle | None, score: float) -> float:
    if mask is None:
        return 0.0
    return 1.0 if score >= MIN_MASK_SCORE else UNTRUSTED_MASK_WEIGHT


def _create_record(frame: StoredFrame, hand: StoredHand, slot: int | None) -> dict[str, Any]:
    """`slot` is the hand's index in the frame, or None for a negative."""
    label = hand.label
    joints = np.zeros((JOINT_COUNT, 3)) if label.joints is None else label.joints
    hand_bit = 0 if slot is None else HAND_BITS[slot]
    object_bit = 0 if slot is None else OBJECT_BITS[slot]
    object_weight = _get_mask_weight(label.object_mask, label.object_mask_score) if object_bit else 0.0
    if label.state == "free" and label.contact_weight:
        object_weight = 1.0
    return {
        "store_index": frame.store_index,
        "mask_bits": np.array([hand_bit, object_bit], np.uint8),
        "box": np.array(label.box, float),
        "is_left": label.side == "left",
        "is_wearer": frame.file.first_person and not hand.is_other,
        "presence": float(slot is not None),
        "contact": float(label.state == "contact"),
        "contact_weight": 0.0 if label.state == "unsure" else float(label.contact_weight),
        "grasp_type": np.array([label.grasp == name for name in GRASP_TYPES], float),
        "mask_weights": np.array([_get_mask_weight(label.hand_mask, label.hand_mask_score), object_weight]),
        "joints": joints[:, :2],
        "joint_weights": joints[:, 2] / VISIBILITY_VISIBLE * label.joints_weight,
    }


class HandSampler:
    def __init__(
        self,
        store: FrameStore,
        frames: Sequence[StoredFrame],
        set_weights: Mapping[str, float],
        negatives: Sequence[tuple[StoredFrame, Box, float]],
        *,
        negative_fraction: float,
        paste_probability: float,
    ) -> None:
        """`paste_probability` is how often a hand gets another background, or another hand's object behind it."""
        hands = [(frame, hand) for frame in frames for hand in frame.hands]
        if not hands:
            raise InputError("the training labels contain no hands")
        records = [_create_record(frame, hand, frame.hands.index(hand)) for frame, hand in hands]
        for frame, box, _ in negatives:
            placeholder = StoredHand(LabeledHand(side="right", box=box, state="unsure"), is_other=False)
            records.append(_create_record(frame, placeholder, None))
        hand_weights = compute_hand_weights(hands, set_weights)
        negative_weights = np.array([weight for _, _, weight in negatives])
        weights = np.concatenate(
            [
                (1 - negative_fraction) * hand_weights / hand_weights.sum(),
                negative_fraction * negative_weights / negative_weights.sum(),
            ]
        )
        self._store = store
        self._records = WeightedSampler(records, weights, store.device)
        self._backgrounds = BackgroundSampler(store, frames)
        self._paste_probability = paste_probability
        self._grid = geometry.create_grid(CROP_SIZE_PX, CROP_SIZE_PX, store.device)
        self._offsets = crop_to_offsets(self._grid)

    def sample_batch(self, batch_size: int) -> Tensors:
        """`teacher_input` is `input` before photometric augmentation, so that a teacher's targets are more accurate."""
        random = BatchRandom(batch_size, self._store.device)
        batch = self._records.draw_records(random)
        images, bits, _ = self._store.sample_pixels(batch["store_index"], self._place_crops(batch, random))
        masks = ((bits & batch["mask_bits"][:, :, None, None]) != 0).float()
        backgrounds = self._backgrounds.sample_backgrounds(batch_size, self._grid)
        # Dilated, because the pixels at a hand's outline have the screen's color.
        screen = functional.max_pool2d(((bits & SCREEN_BIT) != 0).float(), 3, 1, 1)
        images, masks = self._paste_surroundings(
            batch, torch.lerp(images, backgrounds, screen), masks, backgrounds, random
        )

        hand_bottom = batch["corners"][:, 1, 1].clamp(min=0.3)
        frame_edge = torch.where(
            random.bernoulli(FRAME_EDGE_PROBABILITY), hand_bottom + (1 - hand_bottom) * random.uniform(), 2.0
        )
        is_visible = self._grid[:, None, ..., 1] < expand_to_images(frame_edge)
        batch["masks"] = functional.avg_pool2d(masks * is_visible, CROP_SIZE_PX // MASK_PX)
        batch["teacher_input"] = (images * is_visible).permute(0, 2, 3, 1).contiguous()

        region = torch.where(expand_to_images(random.bernoulli(0.5)), masks[:, :1], masks[:, 1:])
        region = region * expand_to_images(random.bernoulli(RECOLOR_PROBABILITY))
        occluder_center = random.uniform(-1, 1, (1, 1, 2))
        is_occluded = ((self._grid - occluder_center).abs() < random.uniform(0.08, 0.22, (1, 1, 2))).all(3)[:, None]
        images = torch.where(
            is_occluded & expand_to_images(random.bernoulli(OCCLUSION_PROBABILITY)), backgrounds, images
        )
        batch["input"] = augmentation.augment_appearance(images * is_visible, region, random)
        return batch

    def _place_crops(self, batch: Tensors, random: BatchRandom) -> Tensor:
        """Return the frame position of each crop pixel, placed as imprecisely as a tracker would place it.

        The box and joints of `batch` are converted to crop coordinates.
        """
        batch["appears_right"] = ~random.bernoulli(WRONG_SIDE_PROBABILITY)
        is_mirrored = torch.where(
            batch["presence"] > 0, batch["is_left"] == batch["appears_right"], random.bernoulli(0.5)
        )
        center, hand_size = geometry.get_crop_placement(batch["box"], self._store.sizes[batch["store_index"]])
        error_scale = torch.where(random.bernoulli(0.75), 1.0, 2.2)
        center = center + random.normal(0, 0.08, (2,)) * (error_scale * hand_size)[:, None]
        matrices = geometry.build_linear_maps(
            # A wearer's arms come from below; other cameras see a hand in any orientation.
            angle_rad=random.draw_angles(0.35, 0.8, ~batch["is_wearer"] & random.bernoulli(0.5)),
            scale=hand_size * (random.normal(0, 0.13) * error_scale).exp(),
            aspect_scale=random.normal(0, 0.08).exp(),
            is_mirrored=is_mirrored,
        )
        batch["corners"] = geometry.invert_crop_warp(
            geometry.transform_boxes(batch["box"][:, None], matrices, center)[:, 0]
        )
        joint_offsets = geometry.apply_linear_maps(
            geometry.invert_linear_maps(matrices), (batch["joints"] - center[:, None])[:, None]
        )
        batch["joints"] = geometry.invert_crop_warp(joint_offsets[:, 0])
        batch["joint_weights"] = batch["joint_weights"] * (batch["joints"].abs() < MAX_JOINT_COORDINATE).all(2)
        return geometry.apply_linear_maps(matrices, self._offsets) + center[:, None, None]

    def _compute_forearm_masks(self, batch: Tensors) -> Tensor:
        """Hand masks end at the wrist, so a pasted hand keeps the strip beyond it."""
        wrist = crop_to_offsets(batch["joints"][:, Joint.WRIST])
        direction = functional.normalize(wrist - crop_to_offsets(batch["corners"]).mean(1), dim=1)[:, None, None]
        relative = self._offsets - wrist[:, None, None]
        along = (relative * direction).sum(3, keepdim=True).clamp(min=0)
        is_forearm: Tensor = (relative - along * direction).norm(dim=3) < 0.2 + 0.08 * along[..., 0]
        return (is_forearm[:, None] & expand_to_images(batch["joint_weights"][:, Joint.WRIST] > 0)).float()

    def _paste_surroundings(
        self, batch: Tensors, images: Tensor, masks: Tensor, backgrounds: Tensor, random: BatchRandom
    ) -> tuple[Tensor, Tensor]:
        """Change what surrounds each hand, so that only the hand and its object predict contact."""
        has_masks = (batch["mask_weights"] == 1).all(1)
        has_wrist = batch["joint_weights"][:, Joint.WRIST] > 0
        is_pasted = (
            has_masks
            & has_wrist
            & random.bernoulli(torch.where(batch["is_wearer"], 1.0, 2.0) * self._paste_probability)
        )
        keeps_object = ~(is_pasted & random.bernoulli(RELEASE_PROBABILITY))
        # An object under the fingers is not always a held one, so the previous sample's object goes behind the hand.
        distractors = torch.cat([images, masks[:, 1:]], 1).roll((1, CROP_SIZE_PX // 12), (0, 3))
        masks = torch.cat([masks[:, :1], masks[:, 1:] * expand_to_images(keeps_object)], 1)
        batch["contact"] = batch["contact"] * keeps_object
        batch["grasp_type"] = batch["grasp_type"] * keeps_object[:, None]

        foreground = torch.maximum(masks.amax(1, keepdim=True), self._compute_forearm_masks(batch))
        surroundings = functional.avg_pool2d(1 - functional.max_pool2d(foreground, 3, 1, 1), 3, 1, 1)
        images = torch.lerp(images, backgrounds, surroundings * expand_to_images(is_pasted))
        has_distractor = has_masks & random.bernoulli(
            torch.where(batch["contact"] > 0.5, 0.7, 1.4) * self._paste_probability
        )
        distractor_alpha = distractors[:, 3:] * surroundings * expand_to_images(has_distractor)
        return torch.lerp(images, distractors[:, :3], distractor_alpha), masks
