"""Augmented training frames for the localiser, with their targets."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from hoi_perception.pipeline.localiser import HEATMAP_STRIDE, get_upscale_factor
from hoi_perception.training.data import augmentation, geometry
from hoi_perception.training.data.augmentation import expand_to_images
from hoi_perception.training.data.backgrounds import BackgroundSampler
from hoi_perception.training.data.frame_store import ALL_HANDS_BITS, MAX_HANDS, SCREEN_BIT, FrameStore, StoredFrame
from hoi_perception.training.data.sampling import (
    BatchRandom,
    WeightedSampler,
    compute_frame_weights,
    normalize_set_weights,
)
from hoi_perception.training.networks.layers import resize_bilinear
from hoi_perception.training.networks.localiser import FIXED_CAMERA_CLASS
from hoi_perception.training.recipe import RENDERED_SET
from hoi_perception.training.tasks.base import Tensors

WIDTH = 256
HEIGHT = 160
DIAGONAL_PER_WIDTH = 1.13
QUARTER_TURN_PROBABILITY = 0.14  # of a wearer's frame, to be stored sideways or upside down
OTHER_HANDS_WEIGHT = 2.0  # frames with a second person are rare
EMPTY_FRAME_WEIGHT = 0.5
GLOVE_PROBABILITY = 0.2
MIN_VISIBLE_FRACTION = 0.3  # a hand with less of its box in the sample is neither a positive nor a negative
MIN_VIEWPOINT_COVERAGE = 0.7  # in a sample with more padding, the padding's shape would reveal the rotation
PLACEHOLDER_BOX = (0.0, 0.0, 9.0, 9.0)


def _create_record(frame: StoredFrame) -> dict[str, Any]:
    padding = MAX_HANDS - len(frame.hands)
    boxes = np.array([hand.label.box for hand in frame.hands] + [PLACEHOLDER_BOX] * padding, float)
    return {
        "store_index": frame.store_index,
        "first_person": frame.file.first_person,
        "is_rendered": frame.file.set_name == RENDERED_SET,
        "boxes": boxes,
        "is_valid": [True] * len(frame.hands) + [False] * padding,
        "is_right": [hand.label.side == "right" for hand in frame.hands] + [False] * padding,
        "is_other": [hand.is_other or not frame.file.first_person for hand in frame.hands] + [False] * padding,
    }


class LocaliserSampler:
    def __init__(
        self, store: FrameStore, frames: Sequence[StoredFrame], set_weights: Mapping[str, float], localiser_size: int
    ) -> None:
        frames = [frame for frame in frames if frame.is_complete]
        weights = compute_frame_weights(frames)
        weights[[any(hand.is_other for hand in frame.hands) for frame in frames]] *= OTHER_HANDS_WEIGHT
        weights[[not frame.hands for frame in frames]] *= EMPTY_FRAME_WEIGHT
        weights = normalize_set_weights(frames, weights, set_weights)
        self._store = store
        self._records = WeightedSampler([_create_record(frame) for frame in frames], weights, store.device)
        self._backgrounds = BackgroundSampler(store, frames)
        self._upscale_factor = get_upscale_factor(localiser_size)
        self._diagonal_px = DIAGONAL_PER_WIDTH * localiser_size * self._upscale_factor
        self._half_size = torch.tensor([WIDTH, HEIGHT], device=store.device) / 2
        self._grid = geometry.create_grid(WIDTH, HEIGHT, store.device)
        self._cells = (
            geometry.create_grid(WIDTH // HEATMAP_STRIDE, HEIGHT // HEATMAP_STRIDE, store.device) * self._half_size
        )

    def sample_batch(self, batch_size: int) -> Tensors:
        random = BatchRandom(batch_size, self._store.device)
        frames = self._records.draw_records(random)
        is_mirrored = random.bernoulli(0.5)
        is_turned = frames["first_person"] & random.bernoulli(QUARTER_TURN_PROBABILITY)
        quarter_turns = random.uniform(1, 4).long().clamp(max=3) * is_turned
        is_arbitrary = ~frames["first_person"] & random.bernoulli(0.4)
        matrices, center = self._place_windows(frames, quarter_turns, is_arbitrary, is_mirrored, random)
        points = geometry.apply_linear_maps(matrices, self._grid * self._half_size) + center[:, None, None]
        images, bits, is_inside = self._store.sample_pixels(frames["store_index"], points)

        is_padded = ~is_inside & expand_to_images(random.bernoulli(0.6))
        is_background = ((bits & SCREEN_BIT) != 0) | is_padded
        images = torch.where(is_background, self._backgrounds.sample_backgrounds(batch_size, self._grid), images)
        batch = self._create_targets(geometry.transform_boxes(frames["boxes"], matrices, center), frames, is_mirrored)
        batch["teacher_input"] = images.permute(0, 2, 3, 1).contiguous()
        # Whose hand it is shows in the direction of its arm, which these rotations change.
        batch["other_weight"] = batch["box_weight"] * ~(is_turned | is_arbitrary | frames["is_rendered"])[:, None, None]
        batch["viewpoint"] = torch.where(frames["first_person"], quarter_turns, FIXED_CAMERA_CLASS)
        coverage = is_inside.float().mean((1, 2, 3))
        batch["viewpoint_weight"] = (coverage > MIN_VIEWPOINT_COVERAGE) * torch.where(
            batch["heatmap"].amax((1, 2)) > 0, 1.0, 0.3
        )

        gloves = ((bits & ALL_HANDS_BITS) != 0) & expand_to_images(random.bernoulli(GLOVE_PROBABILITY))
        if self._upscale_factor > 1:
            images = resize_bilinear(functional.avg_pool2d(images, self._upscale_factor), (HEIGHT, WIDTH))
        batch["input"] = augmentation.augment_appearance(images, gloves.float(), random, blur_scale=0.7)
        return batch

    def _place_windows(
        self, frames: Tensors, quarter_turns: Tensor, is_arbitrary: Tensor, is_mirrored: Tensor, random: BatchRandom
    ) -> tuple[Tensor, Tensor]:
        """Return the (N, 2, 2) matrices and (N, 2) centers that take sample pixels to frame pixels."""
        frame_size = self._store.sizes[frames["store_index"]].float()
        # Fixed cameras mostly show close-ups, so their frames are shrunk further, and enlarged to fill the sample.
        zoom_in = torch.where(frames["first_person"], -0.4, -0.6)
        zoom_out = torch.where(frames["first_person"], 0.7, 1.4)
        log_zoom = torch.where(random.bernoulli(0.5), zoom_in, zoom_out) * (1 - random.uniform().sqrt()) - 0.1
        step_px = frame_size.norm(dim=1) / self._diagonal_px * log_zoom.exp()
        is_sideways = quarter_turns % 2 == 1
        step_px = torch.where(is_sideways, torch.minimum(step_px, 1.25 * frame_size[:, 1] / WIDTH), step_px)
        # A sample that np.rot90 turns upright has its x axis along the frame's -y axis. Mirroring reverses the turn.
        turn_rad = quarter_turns * torch.where(is_mirrored, math.pi / 2, -math.pi / 2)
        matrices = geometry.build_linear_maps(
            angle_rad=turn_rad + random.draw_angles(0.17, 0.4, is_arbitrary),
            scale=step_px,
            aspect_scale=random.normal(0, 0.08).exp(),
            is_mirrored=is_mirrored,
        )
        half_window = torch.where(is_sideways[:, None], self._half_size.flip(0), self._half_size) * step_px[:, None]
        margin = (frame_size / 2 - half_window).abs() + 0.08 * frame_size
        return matrices, frame_size / 2 + random.uniform(-1, 1, (2,)) * margin

    def _create_targets(self, unclipped: Tensor, frames: Tensors, is_mirrored: Tensor) -> Tensors:
        """Render a Gaussian at the center of each of (N, hands, 2, 2) boxes. Other targets are learned under it."""
        corners = torch.minimum(torch.maximum(unclipped, -self._half_size), self._half_size)
        box_size = corners[:, :, 1] - corners[:, :, 0]
        full_size = unclipped[:, :, 1] - unclipped[:, :, 0]
        visible_fraction = (box_size[..., 0] * box_size[..., 1]) / (full_size[..., 0] * full_size[..., 1]).clamp(
            min=1e-3
        )
        visible_fraction = (visible_fraction * frames["is_valid"])[..., None, None]
        box_size = box_size.clamp(min=2)[:, :, None, None]
        offsets = corners.mean(2)[:, :, None, None] - self._cells[:, None]  # (N, hands, rows, columns, 2)
        gaussians = (-0.5 * (offsets / (0.16 * box_size).clamp(min=0.6 * HEATMAP_STRIDE)).square().sum(4)).exp()
        gaussians = gaussians / gaussians.amax((2, 3), keepdim=True).clamp(min=1e-6)
        gaussians = gaussians * (visible_fraction >= MIN_VISIBLE_FRACTION)
        is_barely_visible = (visible_fraction > 0) & (visible_fraction < MIN_VISIBLE_FRACTION)
        is_ignored = (offsets.abs() < box_size / 2 + HEATMAP_STRIDE).all(4) & is_barely_visible
        heatmap = gaussians.amax(1)
        ownership = ((gaussians == heatmap[:, None]) & (gaussians > 0.1)).float()
        regression = torch.cat([offsets / HEATMAP_STRIDE, (box_size / HEATMAP_STRIDE).log().expand_as(offsets)], 4)
        regression = (ownership[..., None] * regression).sum(1) / ownership.sum(1).clamp(min=1)[..., None]
        return {
            "heatmap": heatmap,
            "heatmap_weight": (~is_ignored.any(1)).float(),
            "box_weight": (ownership * gaussians / gaussians.sum((2, 3), keepdim=True).clamp(min=1e-6)).sum(1),
            "right": (ownership * (frames["is_right"] != is_mirrored[:, None])[..., None, None]).amax(1),
            "other": (ownership * frames["is_other"][..., None, None]).amax(1),
            "geometry": regression.permute(0, 3, 1, 2),
        }
